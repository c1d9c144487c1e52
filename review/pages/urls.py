from django.urls import path

from review.pages import change, decisions, diff, inbox, repositories, runs

urlpatterns = [
    path("", inbox.inbox, name="inbox"),
    path("changes/<int:number>", change.change_page, name="change"),
    path("changes/<int:number>/status", change.status, name="change-status"),
    path("changes/<int:number>/file", diff.file_fragment, name="change-file"),
    path("changes/<int:number>/review", decisions.review, name="change-review"),
    path("changes/<int:number>/publish", decisions.publish_change, name="change-publish"),
    path("runs/<int:number>", runs.run_page, name="run"),
    path("repos", repositories.repository_list, name="repositories"),
    path("repos/<str:name>", repositories.repository_page, name="repository"),
    path("repos/<str:name>/trial", repositories.trial, name="repository-trial"),
    path("repos/<str:name>/policy", repositories.save_policy, name="repository-policy"),
]
