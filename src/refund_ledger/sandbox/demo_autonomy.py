"""The demo's last act: a category earns a higher limit, and then loses its autonomy."""

from ledger.autonomy import demotion, promotion
from ledger.domain.policy.policy_file import default_policy_text
from ledger.domain.review.audits import OutcomeReport
from ledger.tokens import SigningKey
from refund_ledger.autonomy.describing import describe_step
from refund_ledger.autonomy.holdups import describe_holdup
from refund_ledger.autonomy.shop_words import what_is_proved
from refund_ledger.sandbox.narrator import Narrator
from refund_ledger.sandbox.sample_history import KETTLES, SampleHistory

MAX_WEEKS = 52
# The defaults, 95% and a sample of audits, would take several times as many refunds, and leave it to chance.
_SMALL_SHOP = '\n[autonomy]\naccuracy = "0.90"\n\n[audit]\nautonomous = "1"\n'


def earn_and_lose(database_url: str, admin: SigningKey, narrator: Narrator) -> None:
    history = SampleHistory(database_url, admin)
    with history.ledger as ledger:
        ledger.admin.publish(default_policy_text() + _SMALL_SHOP)
        narrator.scene("9. Weeks of made-up kettle refunds pass. People audit and review them, and agree.")
        narrator.say("This small shop audits every automatic refund, and wants under 10% of them wrong.")
        for week in range(1, MAX_WEEKS + 1):
            history.good_week()
            assessment = promotion.assess(ledger)
            step = next(each for each in assessment.steps if (each.segment, each.step) == (KETTLES, "limit"))
            if step.is_ready:
                narrator.say(f"Week {week}: {what_is_proved(assessment.shop)} A higher limit is ready.")
                break
            if week == 6:
                narrator.say(f"Week {week}: no higher limit yet. {describe_holdup(step, assessment.shop)}")

        narrator.scene("10. An admin accepts the promotion. An $80 kettle no longer waits for a person.")
        taken = promotion.accept(ledger, KETTLES, "limit", admin.name)
        version = ledger.admin.state().policy_version
        narrator.say(f"promoted {describe_step(taken)}, in policy version {version}", "green")
        narrator.verdict(history.ask(8000))

        narrator.scene("11. Complaints follow half of the next dozen. The daily check demotes the category.")
        for _ in range(6):  # Two a day stay within the category's daily cap.
            history.ask(9000)
            ledger.outcomes.record(OutcomeReport(refund_id=history.ask(9000).refund_id))
            history.skip(days=1)
        for demoted in demotion.watch(ledger):
            narrator.say(f"demoted  {demoted.segment}: {demoted.detail}", "red")
        narrator.verdict(history.ask(2000))
