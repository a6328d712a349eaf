"""Every private name of Covey's that a test uses, so that moving one changes this file alone.

Each is imported when it is first asked for, as some need Numba, pygame or an extra.
"""

import importlib

# By module. "a:b" is that module's `b`, which the tests call `a`.
_WHERE = {
    "covey._pyinstaller": "hook_folders",
    "covey.app": "backend display",
    "covey.app.backend": "start_unseen",
    "covey.app.devices": "Gamepads",
    "covey.app.display": "Display draw",
    "covey.app.program": "Program",
    "covey.app.runner": "Run",
    "covey.app.settings": "Settings split_settings",
    "covey.batch": "processes",
    "covey.batch.bundle": "visiting",
    "covey.batch.design": "design_of read_design",
    "covey.batch.dispatch": "connect",
    "covey.batch.pickling": "Hash",
    "covey.batch.plan": "Plan",
    "covey.batch.results_file": "ResultsFile figure guard unguard",
    "covey.batch.resume": "resume",
    "covey.cli.play": "demo_names",
    "covey.cli.sources": "Saves",
    "covey.cli.watching": "CHECKPOINT_SECONDS Watch",
    "covey.compiler": "compiled_system kernel outside threads",
    "covey.compiler.bindings": "Binding",
    "covey.compiler.call_graph": "CallGraph",
    "covey.compiler.compiled_system": "CompiledSystem",
    "covey.compiler.jit": "build",
    "covey.ecs.components.fields.base": "READS_A_TICK",
    "covey.ecs.components.packed": "layout_of",
    "covey.ecs.components.relation": "rules_of",
    "covey.ecs.events.subscriptions": "binding",
    "covey.ecs.query": "rows",
    "covey.ecs.query.frames": "columns_of",
    "covey.ecs.query.query": "query_parts",
    "covey.ecs.query.rows": "QueryRows",
    "covey.ecs.relations": "bulk_linking bulk_lists link_batch lists side_table table",
    "covey.ecs.storage": "batch bulk descriptors handles homes ledger mending placing shapes",
    "covey.ecs.storage.census": "broken_rule",
    "covey.ecs.storage.ids": "Ids",
    "covey.ecs.storage.sections": "Section SectionRows SectionState check_alive",
    "covey.ecs.storage.slots": "GENERATION LAST_GENERATION",
    "covey.ecs.storage.tables": "Tables",
    "covey.errors": (
        "ClusterError CompileError CoveyError CoveyKeyError DivergenceError ResultsError UsageError"
    ),
    "covey.host": "bundle code_cache environment progress stopwatch",
    "covey.host.environment": "cache_folder compiling",
    "covey.host.files": "replacing",
    "covey.host.structs": (
        "Bytes Floats Int32s Ints NUMBER_FORMATS Struct Structs as_bytes copy lowest number_in"
    ),
    "covey.host.text": "decode",
    "covey.inspector": "dashboard handlers messages timings",
    "covey.inspector.dashboard": "Dashboard MOST_POINTS",
    "covey.inspector.handlers": "Handlers MOST_SNAPSHOTS",
    "covey.inspector.messages": "Request",
    "covey.inspector.server": "LARGEST_REQUEST",
    "covey.kit": "following motion",
    "covey.kit.collision": "broadphase",
    "covey.kit.collision.table": "ColliderTable ENTITIES WALL",
    "covey.kit.collision.tiles": "TileGrid TileShape Tiles",
    "covey.kit.drawing": "draw_list surface_cache",
    "covey.kit.drawing.software": "RASTERISE",
    "covey.kit.following": "Sine",
    "covey.maths.logarithms": "exact_exp exact_log log1p_less",
    "covey.persist": "entries files recording tables",
    "covey.persist.builtin_codecs": "KINDS",
    "covey.persist.class_schema": "ClassSchema has_fields",
    "covey.persist.classes": "TypeRegistry is_own name_of own_class schema_of",
    "covey.persist.files": "ChunkWriter END RECORDING SAVE read_chunks",
    "covey.persist.old_files": "todays_name",
    "covey.persist.replaying": "Playback",
    "covey.persist.save_model": "Description",
    "covey.scenes": "document",
    "covey.spatial": "cell_lists kd_tree search",
    "covey.spatial.index": "Index",
    "covey.systems": "commands signature",
    "covey.systems.changed.values": "Comparer",
    "covey.systems.ordering": "KIT_SYSTEMS",
    "covey.systems.parameters.base": "Parameter",
    "covey.systems.when_hot": "marking",
    "covey.toolchain": "cache loops require",
    "covey.toolchain.backlog": "Backlog",
    "covey.toolchain.loops": "Loop forced",
    "covey.values.bytecode": "moves_any_but",
    "covey.values.fields": "ClassFields field_type",
    "covey.values.parsing": "UnfitTextError guess parse",
    "covey.world": "internals",
}
_FOUND = {
    entry.partition(":")[0]: (module, entry.rpartition(":")[2])
    for module, entries in _WHERE.items()
    for entry in entries.split()
}


def __getattr__(name):
    if name not in _FOUND:
        raise AttributeError(f"Add {name} to tests/internals.py.")
    module, own_name = _FOUND[name]
    holder = importlib.import_module(module)
    if hasattr(holder, own_name):
        return getattr(holder, own_name)
    return importlib.import_module(f"{module}.{own_name}")
