"""axe, on the page as it is now."""

from axe_playwright_python.base import AXE_SCRIPT

# All else in axe's answer is larger than the page, and would have to cross to this process.
SERIOUS = """async options => (await axe.run({resultTypes: ["violations"], ...options})).violations
    .filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => [id, nodes.map(node => node.html)])"""


def serious_violations(tab, *, colours_only=False):
    """`colours_only` is for a page that was checked already, and has since changed only its colour scheme."""
    if not tab.evaluate("'axe' in window"):
        tab.evaluate(AXE_SCRIPT)
    return tab.evaluate(SERIOUS, {"runOnly": ["color-contrast", "link-in-text-block"]} if colours_only else {})
