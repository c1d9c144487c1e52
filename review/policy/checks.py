from dataclasses import dataclass
from typing import Literal

from review.policy.patterns import check_patterns
from review.policy.setting import setting

# As in .gitignore, the last pattern that matches decides.
PROTECTED_PATHS = tuple(
    """
    .env .env.* *.env .envrc *.pem *.key *.p12 *.pfx *.jks *.keystore id_rsa id_dsa id_ecdsa id_ed25519
    .netrc .pypirc .pgpass .git-credentials **/.aws/credentials credentials.json .secrets
    secrets.json secrets.yaml secrets.yml secrets.toml secrets.ini secrets.txt **/secrets/** **/.secrets/**
    Dockerfile Dockerfile.* *.dockerfile Containerfile docker-compose*.yml docker-compose*.yaml compose.yml compose.yaml
    !*.example !*.sample !*.template !*.dist !example.env !sample.env !*.md !*.rst
    !*.py !*.pyi !*.js !*.jsx !*.ts !*.tsx !*.go !*.rs !*.java !*.rb
    /.github/workflows/** /.github/actions/** /.circleci/** /.buildkite/** .gitlab-ci.yml .travis.yml .drone.yml
    Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml
    """.split()  # noqa: SIM905
)


def _layer_patterns(layers: tuple[str, ...]) -> None:
    for layer in layers:
        check_patterns(layer.split())


@dataclass(frozen=True)
class ChecksPolicy:
    """Checks"""

    protected_paths: tuple[str, ...] = setting(
        PROTECTED_PATHS,
        "Protected paths",
        "No transaction may write these. Patterns as in .gitignore.",
        check=check_patterns,
    )
    secret_exempt_paths: tuple[str, ...] = setting(
        (), "Made-up credentials", "Paths where a credential is no finding, such as test keys.", check=check_patterns
    )
    refuse_outside_plan: bool = setting(False, "Keep to the plan", "Refuse edits outside a declared plan at once.")
    refuse_unread_edits: bool = setting(
        False, "Read before editing", "Refuse an edit to lines that the server never served to its writer."
    )
    public_signature: Literal["note", "confirm", "block"] = setting(
        "confirm", "Public signatures", "The severity of a breaking change without a migration note."
    )
    layers: tuple[str, ...] = setting(
        (),
        "Layers",
        "One line of path patterns for each layer, highest first. None may import from one above it.",
        check=_layer_patterns,
    )
    max_diff_lines: int = setting(800, "Diff size (lines)", "More hand-written lines than this must be confirmed.")
    max_diff_files: int = setting(40, "Diff size (files)", "More hand-written files than this must be confirmed.")
    bulk_files: int = setting(10, "Bulk (files)", "From this many files on, deleting or renaming is in bulk.", least=2)
    noise_percent: int = setting(30, "Formatting noise (%)", "From this share on, ten noisy lines must be confirmed.")
