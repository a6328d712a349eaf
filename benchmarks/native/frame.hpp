// What the two peers of groups/frame.py share: the components, the kinds, and the systems with no tags.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

using Int = std::int64_t;
static const double SIDE = 1024;

struct Life { Int dice; double age = 0; };
struct Position { double x, y; };
struct Velocity { double x, y; };
struct Goal { double x = SIDE / 2, y = SIDE / 2; };
struct Weight { double pull = 9; };
struct Rotation { double angle = 0; };
struct Spin { double speed = 2; };
struct Animation { double clock = 0; Int frame = 0; };
struct Health { Int dice; double points = 50; Int left = 0; };
struct Weapon { double wait = 0; Int shots = 0; };
struct Fuel { double litres = 5; };
struct Shield { double charge = 0; };
struct Glow { double alpha = 1; };

// Each peer defines these.
template <class... T, class F> static void each(F body);
static void spawn(Int dice);

static Int rolled(Int dice) { return (dice * 1103515245 + 12345) & 0x7FFFFFFF; }
static Int kind(Int dice) { return (dice >> 12) % 12; }

template <class F> static void components(Int dice, F add) {
    Position at{double(dice >> 21), double(dice >> 11 & 1023)};
    Velocity speed{double(dice % 61 - 30), double(dice % 41 - 20)};
    Health health{dice ^ 0x5555};
    add(Life{dice}, at);
    switch (kind(dice)) {
        case 1: add(Animation{}); break;
        case 2: add(speed); break;
        case 3: add(speed, Glow{}); break;
        case 4: add(speed, Weight{}, Glow{}); break;
        case 5: add(speed, Rotation{}, Spin{}); break;
        case 6: add(speed, Goal{}, Rotation{}, Fuel{}); break;
        case 7: add(health); break;
        case 8: add(health, Rotation{}, Spin{}, Weapon{}); break;
        case 9: add(speed, health, Goal{}, Animation{}); break;
        case 10: add(speed, health, Goal{}, Animation{}, Weapon{}); break;
        case 11: add(speed, health, Weight{}, Weapon{}, Fuel{}, Shield{}); break;
    }
}

static void before_moving(double dt) {
    each<Position, Velocity, Goal>([=](auto &p, auto &v, auto &goal) {
        double dx = goal.x - p.x, dy = goal.y - p.y;
        double pull = 20.0 * dt / (std::sqrt(dx * dx + dy * dy) + 1.0);
        v.x += dx * pull;
        v.y += dy * pull;
    });
    each<Velocity, Weight>([=](auto &v, auto &weight) { v.y += weight.pull * dt; });
    each<Velocity>([](auto &v) { v.x *= 0.999; v.y *= 0.999; });
}

static void after_moving(double dt) {
    each<Position, Velocity>([](auto &p, auto &v) {
        if (p.x < 0 || p.x > SIDE) v.x = -v.x;
        if (p.y < 0 || p.y > SIDE) v.y = -v.y;
    });
    each<Rotation, Spin>([=](auto &r, auto &spin) { r.angle += spin.speed * dt; });
    each<Rotation>([](auto &r) { if (r.angle > 3) r.angle -= 6; });
    each<Animation>([=](auto &a) {
        if ((a.clock += dt) >= 0.125) { a.clock = 0; a.frame = (a.frame + 1) & 7; }
    });
    each<Weapon>([=](auto &w) { if ((w.wait -= dt) <= 0) { w.wait = 0.5; w.shots++; } });
    each<Fuel>([=](auto &fuel) { fuel.litres = std::max(fuel.litres - dt, 0.0); });
    each<Shield>([=](auto &shield) { shield.charge = std::min(shield.charge + dt, 1.0); });
    each<Glow>([](auto &glow) { glow.alpha *= 0.99; });
}

extern "C" void make(Int count) {
    for (Int number = 0; number < count; number++) spawn(number * 2654435761 & 0x7FFFFFFF);
}

extern "C" double health() {
    double sum = 0;
    each<Health>([&](auto &h) { sum += h.points; });
    return sum;
}
