"""`Entity`, and the `Store` that joins the tables to their side tables."""
