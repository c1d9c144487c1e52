from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    AGENT = "agent"
    REVIEWER = "reviewer"
    LEAD = "lead"


class Account(AbstractBaseUser):
    """A person or an agent. No account has a password: people sign in by link or token."""

    name = models.CharField(max_length=64, unique=True)
    is_agent = models.BooleanField()
    # The person who answers for an agent.
    owner = models.ForeignKey("self", models.PROTECT, null=True, related_name="agents")
    created_at = models.DateTimeField(auto_now_add=True)

    USERNAME_FIELD = "name"
    objects = BaseUserManager()


class Grant(models.Model):
    """A role in one repository, or in all of them."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="grants")
    role = models.TextField(choices=Role.choices)
    repository = models.ForeignKey("ledger.Repository", models.CASCADE, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["account", "role", "repository"], name="grant_once", nulls_distinct=False)
        ]

    @property
    def scope(self) -> str:
        """The repository's name; empty for all of them."""
        return self.repository.name if self.repository else ""


class Token(models.Model):
    """A token acts with the one grant that it was made for, whatever else its account may do."""

    grant = models.ForeignKey(Grant, models.CASCADE, related_name="tokens")
    hash = models.TextField(unique=True)
    label = models.TextField(default="")
    edit_only = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class SignInLink(models.Model):
    account = models.ForeignKey(Account, models.CASCADE)
    hash = models.TextField(unique=True)
    expires_at = models.DateTimeField()
