"""What axe-core finds wrong with a page."""

from pathlib import Path

AXE = Path(__file__).parents[2] / ".venv/axe/node_modules/axe-core/axe.min.js"
SERIOUS = """async () => (await axe.run({preload: false, resultTypes: ["violations"]})).violations
    .filter(rule => ["serious", "critical"].includes(rule.impact))
    .flatMap(rule => rule.nodes.map(node => `${rule.id}: ${node.target}`))"""


async def serious_problems(page, missing, looks=((1280, "light"), (375, "dark"))):
    """Each look is a width and a colour scheme. The page is left in the last."""
    if not AXE.exists():
        missing("axe-core is not in .venv/axe. `.ci/run` installs it.")
    await page.evaluate(AXE.read_text(encoding="utf-8"))
    problems = []
    for width, scheme in looks:
        await page.set_viewport_size({"width": width, "height": 800})
        await page.emulate_media(color_scheme=scheme)
        problems += [f"{page.url} {width} {scheme} {each}" for each in await page.evaluate(SERIOUS)]
    return problems
