import wave

import pygame
import pytest

from covey import CoveyError, World, checksum, restore, snapshot
from covey.kit import Music, Play, add_sound


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name in ("a.wav", "b.wav"):
        with wave.open(str(tmp_path / name), "wb") as file:
            file.setparams((1, 1, 8000, 0, "NONE", ""))
            file.writeframes(bytes(8000 * 30))
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pygame.mixer.quit()
    world = World()
    add_sound(world, tmp_path)
    yield world
    pygame.mixer.quit()
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pygame.mixer.init()


def heard(world):
    """Render a frame, and return the volumes of the sounds that it started."""
    world.render(None)
    channels = map(pygame.mixer.Channel, range(pygame.mixer.get_num_channels()))
    volumes = sorted(channel.get_volume() for channel in channels if channel.get_busy())
    pygame.mixer.stop()
    return volumes


def test_a_rollback_plays_only_what_is_new_and_a_load_plays_all(world):
    def steps(*extra):
        world.step()
        for play in (Play("a.wav", 0.5), Play("a.wav", 0.25), *extra):
            world.emit(play)
        world.run(3)

    snap = snapshot(world)
    steps()
    assert heard(world) == [0.25, 0.5] and heard(world) == []
    restore(world, snap)
    steps(Play("b.wav"))
    assert heard(world) == [1]
    restore(world, snap)
    assert heard(world) == []
    steps()
    assert heard(world) == [0.25, 0.5]


@pytest.mark.parametrize(
    ("ticks", "played"), [([6], 0), ([2], 0), ([10], 0), ([4, 6], 1), ([5, 6], 1), ([25], 1)]
)
def test_a_sound_that_a_rollback_moves_is_played_once(world, ticks, played):
    def play_until(end, ticks):
        while world.time.tick < end:
            world.step()
            if world.time.tick in ticks:
                world.emit(Play("a.wav"))
        return len(heard(world))

    snap = snapshot(world)
    assert play_until(8, [5]) == 1
    restore(world, snap)
    assert play_until(8, ticks) + play_until(30, ticks) == played


def test_a_new_world_carries_the_music_on_or_ends_it(world, tmp_path, monkeypatch):
    world.resources.add(Music("a.wav"))
    world.render(None)
    monkeypatch.setattr(pygame.mixer.music, "load", pytest.fail)
    for music in ([Music("a.wav")], []):
        add_sound(world := World(), tmp_path)
        for each in music:
            world.resources.add(each)
        world.render(None)
        assert pygame.mixer.music.get_busy() == bool(music)


def test_a_game_in_which_time_stands_still_is_heard_after_a_restore(world):
    world.time.scale = 0
    snap = snapshot(world)
    for _ in range(3):
        world.emit(Play("a.wav"))
        world.step()
        assert heard(world) == [1]
        restore(world, snap)


def test_a_rollback_to_the_last_frame_does_not_double_a_sound(world):
    snap = snapshot(world)
    for _ in range(2):
        restore(world, snap)
        world.emit(Play("a.wav"))
        world.step()
    assert heard(world) == [1]


def test_sound_is_no_part_of_the_state(world):
    silent = World()
    world.emit(Play("a.wav"))
    for each in (world, silent):
        each.step()
        each.render(None)
    assert checksum(world) == checksum(silent)


def test_music_follows_its_resource(world):
    world.resources.add(Music("a.wav", 0.5))
    world.render(None)
    assert pygame.mixer.music.get_busy() and pygame.mixer.music.get_volume() == 0.5
    world.resources[Music].volume -= 0.6
    world.render(None)
    assert pygame.mixer.music.get_volume() == 0
    world.resources.remove(Music)
    world.render(None)
    assert not pygame.mixer.music.get_busy()


def test_with_no_device_it_is_silent_but_a_missing_file_is_still_named(world, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "absent")
    world.resources.add(Music("a.wav"))
    world.emit(Play("a.wav"))
    world.render(None)
    assert not pygame.mixer.get_init()
    world.emit(Play("aa.wav"))
    with pytest.raises(FileNotFoundError, match=r'mean "a\.wav"'):
        world.render(None)
    with pytest.raises(CoveyError, match="from 0 to 1"):
        Play("a.wav", 50)
