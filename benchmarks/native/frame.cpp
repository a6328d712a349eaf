// The frame of groups/frame.py on dense tables: one for each kind, swap-remove, tags as bits, no checks.
#include <tuple>

#include "frame.hpp"

enum Tags : std::uint8_t { NONE, BURNING, FROZEN };

// A column that a kind lacks stays empty.
using Table = std::tuple<
    std::vector<Life>, std::vector<Position>, std::vector<Velocity>, std::vector<Goal>,
    std::vector<Weight>, std::vector<Rotation>, std::vector<Spin>, std::vector<Animation>,
    std::vector<Health>, std::vector<Weapon>, std::vector<Fuel>, std::vector<Shield>,
    std::vector<Glow>, std::vector<Tags>>;
static Table tables[12];

template <class T> static std::vector<T> &column(Table &t) { return std::get<std::vector<T>>(t); }

template <class F, class... T> static void rows(std::size_t count, F body, T *__restrict... data) {
    for (std::size_t i = 0; i < count; i++) body(data[i]...);
}

template <class... T, class F> static void each(F body) {
    for (Table &t : tables) rows(std::min({column<T>(t).size()...}), body, column<T>(t).data()...);
}

static void spawn(Int dice) {
    Table &t = tables[kind(dice)];
    column<Tags>(t).push_back(NONE);
    components(dice, [&](auto... values) { (column<decltype(values)>(t).push_back(values), ...); });
}

static void replace() {
    static std::vector<Int> coming;
    auto remove = [](auto &values, std::size_t i) {
        if (!values.empty()) { values[i] = values.back(); values.pop_back(); }
    };
    for (Table &t : tables) {
        auto &lives = column<Life>(t);
        for (std::size_t i = 0; i < lives.size();) {
            Int dice = lives[i].dice = rolled(lives[i].dice);
            if ((dice >> 8) % 100) { i++; continue; }
            coming.push_back(rolled(dice));
            std::apply([&](auto &...values) { (remove(values, i), ...); }, t);
        }
    }
    for (Int dice : coming) spawn(dice);
    coming.clear();
}

extern "C" void step(double dt, Position *screen) {
    before_moving(dt);
    each<Position, Velocity, Tags>([=](auto &p, auto &v, Tags tags) {
        if (!(tags & FROZEN)) { p.x += v.x * dt; p.y += v.y * dt; }
    });
    after_moving(dt);
    each<Health, Tags>([](auto &h, Tags &tags) {
        if (!tags && ((h.dice = rolled(h.dice)) >> 8) % 50 == 0) {
            h.left = 8;
            tags = h.dice >> 30 ? BURNING : FROZEN;
        }
    });
    each<Health, Tags>([](auto &h, Tags &tags) {
        if (tags & BURNING) { h.points -= 1; if (--h.left == 0) tags = NONE; }
    });
    each<Health, Tags>([](auto &h, Tags &tags) { if (tags & FROZEN && --h.left == 0) tags = NONE; });
    each<Health>([=](auto &h) { h.points = std::min(h.points + dt, 50.0); });
    each<Life>([=](auto &life) { life.age += dt; });
    replace();
    each<Position>([&](auto &p) { *screen++ = p; });
}
