import graphlib

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """Imports for types and imports inside functions count too, and so do circles within one package."""
    graph = grimp.build_graph("frugalfit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert (
        order.index("frugalfit.fitting.fit") < order.index("frugalfit.goals.goal") < order.index("frugalfit.api.model")
    )
