from django.urls import path

from review.api import changes, conversation, decisions, files, repositories, transactions, verification

urlpatterns = [
    path("repos", repositories.list_repositories),
    path("repos/<str:name>", repositories.show_repository),
    path("repos/<str:name>/policy", repositories.policy),
    path("repos/<str:name>/changes", changes.create_change),
    path("changes", changes.list_changes),
    path("changes/<int:id>", changes.show_change),
    path("changes/<int:id>/submit", changes.submit_change),
    path("changes/<int:id>/abandon", changes.abandon_change),
    path("changes/<int:id>/trail", changes.list_events),
    path("changes/<int:id>/file", files.read_file),
    path("changes/<int:id>/raw", files.read_raw),
    path("changes/<int:id>/diff", files.read_diff),
    path("changes/<int:id>/transactions", transactions.create_transaction),
    path("changes/<int:id>/verification", verification.show_verification),
    path("changes/<int:id>/reviews", decisions.create_review),
    path("changes/<int:id>/feedback", conversation.feedback),
    path("changes/<int:id>/threads", conversation.threads),
    path("changes/<int:id>/threads/<int:thread>/comments", conversation.reply),
    path("changes/<int:id>/threads/<int:thread>/resolution", conversation.resolve),
    path("changes/<int:id>/comments/<int:comment>", conversation.draft),
    path("changes/<int:id>/comments/<int:comment>/apply", conversation.apply),
    path("changes/<int:id>/publish", decisions.publish_change),
    path("runs/<int:id>/log", verification.read_log),
]
