from django.urls import include, path, re_path

from index.pages import dependencies, files, health, names, progress, search, symbols

of_repository = [
    # A file's name may hold a line break, which the `path` converter does not take.
    re_path(r"^files/(?P<path>[\s\S]*)\Z", files.browse),
    path("tree", files.tree),
    path("raw", files.raw),
    path("search", search.search_page),
    path("lines", search.lines),
    path("symbol", symbols.symbol_page),
    path("callers", symbols.callers),
    path("members", symbols.family),
    path("tests", symbols.reaching_tests),
    path("name", names.name_page),
    path("health", health.health_page),
    path("dependencies", dependencies.dependencies_page),
    path("progress", progress.progress, name="index-progress"),
    path("build", progress.build, name="index-build"),
]

urlpatterns = [
    path("explore", progress.repositories, name="explorer-repositories"),
    path("explore/<str:name>", files.browse, name="explorer"),
    path("explore/<str:name>/", include(of_repository)),
]
