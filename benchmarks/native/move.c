/* The move loop over two plain arrays: the least that the work can cost. */
#include <stddef.h>

typedef struct {
    double x, y;
} vector;

void move(vector *restrict position, const vector *restrict velocity, size_t count, double dt) {
    for (size_t i = 0; i < count; i++) {
        position[i].x += velocity[i].x * dt;
        position[i].y += velocity[i].y * dt;
    }
}

/* The same over an array of each for every kind. */
void move_kinds(vector **positions, vector **velocities, size_t *counts, size_t kinds, double dt) {
    for (size_t kind = 0; kind < kinds; kind++) {
        move(positions[kind], velocities[kind], counts[kind], dt);
    }
}
