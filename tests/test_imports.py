"""import-linter checks the layers. This checks the modules within them."""

from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("kmeans_studio", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # It raises CycleError, which names the circle.
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)
