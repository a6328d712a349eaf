// The frame of groups/frame.py in EnTT, by views.
#include <entt/entt.hpp>

#include "frame.hpp"

struct Burning {};
struct Frozen {};
static entt::registry registry;

template <class... T, class F> static void each(F body) {
    registry.view<T...>().each([&](T &...values) { body(values...); });
}

static void spawn(Int dice) {
    auto id = registry.create();
    components(dice, [=](auto... values) { (registry.emplace<decltype(values)>(id, values), ...); });
}

static void replace() {
    static std::vector<Int> coming;
    registry.view<Life>().each([](entt::entity id, Life &life) {
        if (((life.dice = rolled(life.dice)) >> 8) % 100) return;
        coming.push_back(rolled(life.dice));
        registry.destroy(id);
    });
    for (Int dice : coming) spawn(dice);
    coming.clear();
}

extern "C" void step(double dt, Position *screen) {
    before_moving(dt);
    registry.view<Position, Velocity>(entt::exclude<Frozen>).each([=](Position &p, Velocity &v) {
        p.x += v.x * dt;
        p.y += v.y * dt;
    });
    after_moving(dt);
    registry.view<Health>(entt::exclude<Burning, Frozen>).each([](entt::entity id, Health &h) {
        if (((h.dice = rolled(h.dice)) >> 8) % 50) return;
        h.left = 8;
        h.dice >> 30 ? registry.emplace<Burning>(id) : registry.emplace<Frozen>(id);
    });
    registry.view<Health, Burning>().each([](entt::entity id, Health &h) {
        h.points -= 1;
        if (--h.left == 0) registry.erase<Burning>(id);
    });
    registry.view<Health, Frozen>().each([](entt::entity id, Health &h) {
        if (--h.left == 0) registry.erase<Frozen>(id);
    });
    each<Health>([=](auto &h) { h.points = std::min(h.points + dt, 50.0); });
    each<Life>([=](auto &life) { life.age += dt; });
    replace();
    each<Position>([&](auto &p) { *screen++ = p; });
}
