"""Maps in a world: `loading` spawns the `layers`, `painting` draws them, and `solids` collide."""
