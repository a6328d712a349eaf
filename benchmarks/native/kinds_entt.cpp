// A move loop for each of many kinds that share a position, as EnTT views.
#include <cstddef>
#include <cstdint>
#include <utility>

#define ENTT_ID_TYPE std::uint64_t
#include <entt/entity/registry.hpp>

struct Position {
    double x, y;
};

template <int N> struct Kind {
    double x, y;
};

using Kinds = std::make_integer_sequence<int, KINDS>;

template <int... N> static void move(entt::registry &registry, double dt, std::integer_sequence<int, N...>) {
    (registry.view<Position, const Kind<N>>().each([dt](Position &position, const Kind<N> &kind) {
        position.x += kind.x * dt;
        position.y += kind.y * dt;
    }), ...);
}

template <int... N> static void give(entt::registry &registry, entt::entity entity, int kind,
                                     Position speed, std::integer_sequence<int, N...>) {
    ((kind == N ? (void)registry.emplace<Kind<N>>(entity, speed.x, speed.y) : (void)0), ...);
}

extern "C" {

entt::registry *make(const Position *positions, const Position *speeds, const int *kinds, std::size_t count) {
    auto *registry = new entt::registry;
    for (std::size_t i = 0; i < count; i++) {
        const auto entity = registry->create();
        registry->emplace<Position>(entity, positions[i]);
        give(*registry, entity, kinds[i], speeds[i], Kinds{});
    }
    return registry;
}

void step(entt::registry *registry, double dt) {
    move(*registry, dt, Kinds{});
}

// Copies the positions out in the order of creation, and frees the registry.
void finish(entt::registry *registry, Position *positions) {
    for (auto [entity, position] : registry->view<Position>().each()) {
        positions[entt::to_entity(entity)] = position;
    }
    delete registry;
}
}
