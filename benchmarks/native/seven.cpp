// Seven systems over eight kinds: on a dense array for each kind and class, or with -DENTT as views.
// The bits of a kind's number say whether it moves, thinks and fights.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

struct Position { double x, y; };
struct Velocity { double x, y; };
struct Mind { std::int64_t ticks; };
struct Health { std::int64_t points, most; };
struct Damage { std::int64_t attack, defence; };
struct Sprite { std::int64_t picture; };

static const int SIDE = 256;

static inline void move(Position &p, const Velocity &v, double dt) { p.x += v.x * dt; p.y += v.y * dt; }
static inline void count(Mind &m) { m.ticks += 1; }
static inline void steer(const Position &p, Velocity &v, const Mind &m) {
    if (m.ticks % 8 == 0) {
        double dx = SIDE / 2 - p.x, dy = SIDE / 2 - p.y, far = std::sqrt(dx * dx + dy * dy);
        if (far > 1.0) { v.x = dx / far; v.y = dy / far; }
    }
}
static inline void heal(Health &h) { if (h.points <= 0) h.points = h.most; }
static inline void hurt(Health &h, const Damage &d) { h.points -= std::max<std::int64_t>(d.attack - d.defence, 0); }
static inline void dress(Sprite &s, const Health &h) { s.picture = h.points * 2 < h.most ? 2 : 1; }
static inline void draw(const Position &p, const Sprite &s, std::uint8_t *screen) {
    if (0 <= p.x && p.x < SIDE && 0 <= p.y && p.y < SIDE) {
        screen[std::int64_t(p.y) * SIDE + std::int64_t(p.x)] |= s.picture;
    }
}

#ifdef ENTT
#define ENTT_ID_TYPE std::uint64_t
#include <entt/entity/registry.hpp>

static entt::registry world;

static void spawn(std::size_t i, Position p) {
    const auto e = world.create();
    world.emplace<Position>(e, p);
    world.emplace<Sprite>(e, 4);
    if (i & 1) world.emplace<Velocity>(e, 1.0, 2.0);
    if (i & 2) world.emplace<Mind>(e, std::int64_t(i % 7));
    if (i & 4) { world.emplace<Health>(e, 50, 50); world.emplace<Damage>(e, std::int64_t(i % 5), 1); }
}

extern "C" void step(double dt, std::uint8_t *screen) {
    world.view<Position, const Velocity>().each([dt](auto &p, auto &v) { move(p, v, dt); });
    world.view<Mind>().each(count);
    world.view<const Position, Velocity, const Mind>().each(steer);
    world.view<Health>().each(heal);
    world.view<Health, const Damage>().each(hurt);
    world.view<Sprite, const Health>().each(dress);
    world.view<const Position, const Sprite>().each([screen](auto &p, auto &s) { draw(p, s, screen); });
}

extern "C" void read_out(Position *out) {
    for (auto [e, p] : world.view<Position>().each()) out[entt::to_entity(e)] = p;
}
#else
static struct Table {
    std::vector<Position> p; std::vector<Velocity> v; std::vector<Mind> m;
    std::vector<Health> h; std::vector<Damage> d; std::vector<Sprite> s;
} tables[8];

static void spawn(std::size_t i, Position p) {
    Table &t = tables[i % 8];
    t.p.push_back(p);
    t.s.push_back({4});
    if (i & 1) t.v.push_back({1.0, 2.0});
    if (i & 2) t.m.push_back({std::int64_t(i % 7)});
    if (i & 4) { t.h.push_back({50, 50}); t.d.push_back({std::int64_t(i % 5), 1}); }
}

#define EACH(needs, work) \
    for (int k = 0; k < 8; k++) \
        if (Table &t = tables[k]; (k & needs) == needs) { \
            auto *__restrict p = t.p.data(); auto *__restrict v = t.v.data(); \
            auto *__restrict m = t.m.data(); auto *__restrict h = t.h.data(); \
            auto *__restrict d = t.d.data(); auto *__restrict s = t.s.data(); \
            for (std::size_t i = 0, n = t.p.size(); i < n; i++) work; \
        }

extern "C" void step(double dt, std::uint8_t *screen) {
    EACH(1, move(p[i], v[i], dt))
    EACH(2, count(m[i]))
    EACH(3, steer(p[i], v[i], m[i]))
    EACH(4, heal(h[i]))
    EACH(4, hurt(h[i], d[i]))
    EACH(4, dress(s[i], h[i]))
    EACH(0, draw(p[i], s[i], screen))
}

extern "C" void read_out(Position *out) {
    for (int k = 0; k < 8; k++)
        for (std::size_t i = 0; i < tables[k].p.size(); i++) out[i * 8 + k] = tables[k].p[i];
}
#endif

extern "C" void make(const Position *positions, std::size_t count) {
    for (std::size_t i = 0; i < count; i++) spawn(i, positions[i]);
}
