"""Side tables that tie entities to each other and to names."""
