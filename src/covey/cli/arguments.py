"""Kinds of command-line value, checked before a run starts rather than after it ends."""

import os
from argparse import ArgumentTypeError
from pathlib import Path

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tga")


def count(text: str) -> int:
    """A whole number, 0 or more."""
    try:
        if (value := int(text)) >= 0:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f'takes a whole number, 0 or more, not "{text}"')


def positive(text: str) -> int:
    """A whole number, 1 or more."""
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'takes a whole number, 1 or more, not "{text}"')
    return int(text)


def seed(text: str) -> int:
    """A whole number that fits in 64 bits."""
    try:
        if -(2**63) <= (value := int(text)) < 2**63:
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f'takes a whole number that fits in 64 bits, not "{text}"')


def port(text: str) -> int:
    """A TCP port."""
    if not (text.isascii() and text.isdigit() and int(text) <= 65535):
        raise ArgumentTypeError(f'takes a port number, up to 65535, not "{text}"')
    return int(text)


def input_file(text: str) -> Path:
    """A file that can be read. It is made absolute, since a program may change folder."""
    path = Path(text).expanduser().absolute()
    if os.path.isdir(path):
        raise ArgumentTypeError(f"{text} is a folder, not a file")
    if not os.path.exists(path):
        raise ArgumentTypeError(f"there is no file {text}")
    if not os.access(path, os.R_OK):
        raise ArgumentTypeError(f"{text} cannot be read: permission denied")
    return path


def output_file(text: str) -> Path:
    """A file that can be written. It is made absolute, since a program may change folder."""
    path = Path(text).expanduser().absolute()
    if os.path.isdir(path):
        raise ArgumentTypeError(f"{text} is a folder, not a file")
    if not os.path.isdir(path.parent):
        raise ArgumentTypeError(f"there is no folder {Path(text).parent} to hold {path.name}")
    if not os.access(path if os.path.exists(path) else path.parent, os.W_OK):
        raise ArgumentTypeError(f"{text} cannot be written: permission denied")
    return path


def image_file(text: str) -> Path:
    """An output file in a format that pygame writes."""
    if Path(text).suffix.lower() not in IMAGE_SUFFIXES:
        raise ArgumentTypeError(f"{text} must end in one of {', '.join(IMAGE_SUFFIXES)}")
    return output_file(text)
