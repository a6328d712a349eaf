// The move loop in EnTT, over a view or over a group that owns both components.
#include <cstddef>
#include <cstdint>

// The default 32-bit id has room for only about a million entities.
#ifdef MANY
#define ENTT_ID_TYPE std::uint64_t
#endif

#include <entt/entity/registry.hpp>

struct Position {
    double x, y;
};

struct Velocity {
    double x, y;
};

template <typename Rows> static void move(Rows rows, double dt) {
    rows.each([dt](Position &position, const Velocity &velocity) {
        position.x += velocity.x * dt;
        position.y += velocity.y * dt;
    });
}

extern "C" {

entt::registry *make(const Velocity *velocities, std::size_t count) {
    auto *registry = new entt::registry;
    for (std::size_t i = 0; i < count; i++) {
        const auto entity = registry->create();
        registry->emplace<Position>(entity, 0.0, 0.0);
        registry->emplace<Velocity>(entity, velocities[i]);
    }
    return registry;
}

void move_view(entt::registry *registry, double dt) {
    move(registry->view<Position, const Velocity>(), dt);
}

void move_group(entt::registry *registry, double dt) {
    move(registry->group<Position, Velocity>(), dt);
}

// Copies the positions out in the order of creation, and frees the registry.
void finish(entt::registry *registry, Position *positions) {
    for (auto [entity, position] : registry->view<Position>().each()) {
        positions[entt::to_entity(entity)] = position;
    }
    delete registry;
}
}
