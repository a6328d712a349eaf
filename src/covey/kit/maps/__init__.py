"""Maps in a world: `layers` spawns them, `painting` draws them, and `solids` collide."""
