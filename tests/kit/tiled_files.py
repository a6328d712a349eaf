"""Small Tiled maps, written in either format from one description."""

import base64
import gzip
import json
import zlib
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pygame

from covey import World
from covey.kit import add_collision, add_drawing, add_motion

RED, GREEN, BLUE, GLASS, CORNER, BLINK, RAMP, LEDGE = range(1, 9)
ACROSS, DOWN, DIAGONAL = 1 << 31, 1 << 30, 1 << 29
SIDE = 8


def draw_tiles(path):
    sheet = pygame.Surface((40, 20), pygame.SRCALPHA)
    sheet.fill("magenta")  # The margin and the gaps, which must never show.
    colours = ["red", "green", "blue", (255, 255, 255, 128), "blue", "white", "gray", "gray"]
    for index, colour in enumerate(colours):
        sheet.fill(colour, (1 + index % 4 * 10, 1 + index // 4 * 10, SIDE, SIDE))
    sheet.fill("red", (1, 11, 4, 2))
    pygame.image.save(sheet, path)


def properties(**values):
    kinds = {bool: "bool", int: "int", float: "float", str: "string"}
    return [{"name": k, "type": kinds[type(v)], "value": v} for k, v in values.items()]


def tileset(image="tiles.png", **more):
    ramp = {"id": 1, "x": 0, "y": 8, "polygon": [(0, 0), (8, -8), (8, 0)]}
    blink = [{"tileid": 0, "duration": 100}, {"tileid": 1, "duration": 300}]
    tiles = [
        {"id": 2, "type": "gem", "properties": properties(worth=5, wet=True)},
        {"id": 5, "animation": blink},
        {"id": 6, "objectgroup": objects("", ramp)},
        {"id": 7, "properties": properties(one_way=True)},
    ]
    sizes = {"tilewidth": SIDE, "tileheight": SIDE, "tilecount": 8, "margin": 1, "spacing": 2}
    return {"image": image, "tiles": tiles, **sizes, **more}


def tiles(name, rows, packing="csv", **more):
    cells = np.array(rows, "<u4")
    layer = {"type": "tilelayer", "name": name, "height": len(cells), "width": len(cells[0])}
    if packing == "csv":
        return {**layer, "data": cells.ravel().tolist(), **more}
    packed = {"zlib": zlib.compress, "gzip": gzip.compress, "": bytes}[packing](cells.tobytes())
    data = base64.b64encode(packed).decode()
    return {**layer, "data": data, "encoding": "base64", "compression": packing, **more}


def objects(name, *each, **more):
    return {"type": "objectgroup", "name": name, "objects": list(each), **more}


def write_map(path, *layers, **more):
    draw_tiles(path.parent / "tiles.png")
    sizes = {"width": layers[0].get("width", 4), "height": layers[0].get("height", 4)}
    sizes |= {"tilewidth": SIDE, "tileheight": SIDE, "orientation": "orthogonal"}
    content = {**sizes, "tilesets": [tileset(firstgid=1)], "layers": list(layers), **more}
    return write(path, "map", content)


def write(path, tag, content):
    if path.suffix.endswith("j"):
        text = json.dumps(_json(content), indent=1, ensure_ascii=False)
    else:
        text = '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(_xml(tag, content), "unicode")
    path.write_text(text, encoding="utf-8")
    return path


def _json(value, key=""):
    if key in ("polygon", "polyline"):
        return [{"x": x, "y": y} for x, y in value]
    if isinstance(value, dict):
        return {key: _json(each, key) for key, each in value.items()}
    return [_json(each) for each in value] if isinstance(value, list) else value


def _xml(tag, content):
    content = dict(content)
    if tag in ("layers", "objectgroup"):
        tag = content.pop("type").replace("tilelayer", "layer")
    node = holder = Element(tag)
    if tag == "layer":
        packing = {"encoding": "csv"}
        packing |= {key: content.pop(key) for key in ("encoding", "compression") if key in content}
        holder = SubElement(node, "data", packing)
    for key, value in content.items():
        if key == "data":
            holder.text = value if isinstance(value, str) else ",\n".join(map(str, value))
        elif key in ("polygon", "polyline"):
            SubElement(node, key, points=" ".join(f"{x},{y}" for x, y in value))
        elif key == "image":
            SubElement(node, key, source=value)
        elif key in ("properties", "animation"):
            inner = "property" if key == "properties" else "frame"
            SubElement(node, key).extend(_xml(inner, each) for each in value)
        elif isinstance(value, list) and key == "value":
            node.extend(_xml("item", each) for each in value)
        elif isinstance(value, list):
            holder.extend(_xml(key if key == "layers" else key[:-1], each) for each in value)
        elif isinstance(value, dict) and key == "value":
            node.append(_xml("", {"properties": properties(**value)})[0])
        elif isinstance(value, dict):
            node.append(_xml(key, value))
        elif isinstance(value, bool):
            node.set(key, str(value).lower() if key == "value" else str(int(value)))
        else:
            node.set(key, str(value))
    return node


def map_world(folder, smooth=False):
    world = World()
    add_motion(world)
    add_collision(world)
    add_drawing(world, folder, smooth)
    return world
