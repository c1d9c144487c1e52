"""A short soak, with one kill of each kind. Then each of its checks is shown a fault."""

from benchmarks import soak_checks
from benchmarks.soak import soaked
from benchmarks.soak_callers import Reply
from patchdiff.pooled.base import BUSY_SECONDS
from tests.support.checkouts import git, write


def test_nothing_is_lost_while_processes_are_killed_and_each_check_can_fail(blank_database):
    with soaked(seconds=0, seed=1, agents=4, reviewers=2, pause=0.5, calm=1) as soak:
        # However slow the machine: the refusal must not be that of a pool which was waited out.
        soak.prompt = BUSY_SECONDS - 1
        assert [fault for check in soak_checks.CHECKS.values() for fault in check(soak)] == []

        def faults(check):
            return "\n".join(check(soak))

        [site] = soak.sites
        published = {event["data"]["mode"]: event["change"] for event in soak_checks.trail(soak, "published")}
        lost, doubled = (soak.pieces[number] for number in published.values())
        write(site.root, {f"notes/{published['workspace']}/one.txt": None})
        git(site.root, "branch", "-f", soak.lead.get(f"/changes/{published['branch']}")["publication"]["branch"])
        git(site.root, "branch", "stray")
        for fault in ("one.txt is not as", "is not at its commit", "the branch stray"):
            assert fault in faults(soak_checks.publications)

        lost.receipts["never logged"] = 0
        doubled.files = {path: text and text.replace("STEPS.append", "", 1) for path, text in doubled.files.items()}
        for fault in ("but acknowledged", "does not hold what"):
            assert fault in faults(soak_checks.transactions)

        stuck = f"UPDATE changes_change SET state = 'verifying', title = 'x' WHERE overlay_id = {published['branch']}"
        soak.server.sql(stuck)
        assert "still verifying" in faults(soak_checks.verifications)
        assert faults(soak_checks.audit)

        soak.outages.append((-100, -1))
        soak.replies += [Reply("GET /slow", -99, 30, 503, "database_unavailable"), Reply("GET /bad", -99, 0, 500, "")]
        assert faults(soak_checks.outages).count("GET /") == 2
        assert faults(soak_checks.answers) == "GET /bad got 500 "
