from django.urls import path

from index.api import views

urlpatterns = [
    path("definitions", views.list_definitions),
    path("references", views.list_references),
    path("outgoing", views.list_outgoing),
    path("impact", views.list_impact),
    path("members", views.list_members),
    path("tests", views.list_tests),
    path("search", views.search_text),
    path("files", views.list_files),
    path("health", views.show_health),
    path("status", views.show_status),
    path("rebuild", views.rebuild_index),
    path("selfcheck", views.run_selfcheck),
]
