from django.urls import path

from review.pages import change, conversation, decisions, diff, fixes, inbox, repositories, runs

urlpatterns = [
    path("", inbox.inbox, name="inbox"),
    path("changes/<int:number>", change.change_page, name="change"),
    path("changes/<int:number>/status", change.status, name="change-status"),
    path("changes/<int:number>/files", diff.further_files, name="change-files"),
    path("changes/<int:number>/file", diff.file_fragment, name="change-file"),
    path("changes/<int:number>/lines", diff.more_lines, name="change-lines"),
    path("changes/<int:number>/image", diff.image, name="change-image"),
    path("changes/<int:number>/viewed", diff.viewed, name="change-viewed"),
    path("changes/<int:number>/preview", conversation.preview, name="comment-preview"),
    path("changes/<int:number>/suggest", conversation.suggest, name="comment-suggest"),
    path("changes/<int:number>/threads", conversation.open_thread, name="threads"),
    path("changes/<int:number>/threads/<int:thread>", conversation.answer_thread, name="thread"),
    path("changes/<int:number>/comments/<int:comment>", conversation.change_draft, name="comment"),
    path("changes/<int:number>/comments/<int:comment>/apply", conversation.apply, name="comment-apply"),
    path("changes/<int:number>/findings/<int:finding>/fix", fixes.fix, name="finding-fix"),
    path("changes/<int:number>/review-form", decisions.review_form, name="change-review-form"),
    path("changes/<int:number>/review", decisions.review, name="change-review"),
    path("changes/<int:number>/publish", decisions.publish_change, name="change-publish"),
    path("changes/<int:number>/<slug:section>", change.change_page, name="change-section"),
    path("runs/<int:number>", runs.run_page, name="run"),
    path("repos", repositories.repository_list, name="repositories"),
    path("repos/<str:name>", repositories.repository_page, name="repository"),
    path("repos/<str:name>/trial", repositories.trial, name="repository-trial"),
    path("repos/<str:name>/policy", repositories.save_policy, name="repository-policy"),
]
