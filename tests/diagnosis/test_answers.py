"""Whether a fix worked, as people say it, and a search that finds nothing."""

import pytest

from spine_tui.diagnosis.probes import Probes
from spine_tui.diagnosis.wording import outcome_of_fix
from spine_tui.service.options import Options
from spine_tui.service.session import Session
from spine_tui.service.tasks.locks import Locks

SAID = {
    "yes": ["yes that fixed it", "works now", "That did the trick!", "yep all good", "it's gone"],
    "no": ["that didn't fix it", "no it is the same", "still failing here", "not working"],
    "text": ["it works but only upstairs", "it worked before", "working on it", "is it fixed?"],
}


@pytest.mark.parametrize(("answer", "meant"), [(a, m) for m, said in SAID.items() for a in said])
def test_the_outcome_of_a_fix_is_read_from_a_sentence(answer, meant):
    assert outcome_of_fix(answer) == meant


async def test_a_search_that_finds_nothing_is_evidence(shop):
    async with Session.open(Options(), lambda _: None) as session:
        probes = Probes(Locks(session).files((await session.log()).new()), may_execute=False)
        assert await probes.run("grep -F coupon cart.py") == ("nothing was found", True)
