"""The method in words: for every prompt, for the standing questions, and to paste into a chat."""

from spine_tui.diagnosis.critic import MAX_QUESTIONS, MIN_CAUSES

RULES = (
    "Ask one question at a time.",
    "The obvious cause is just one candidate.",
    "Look upstream of the symptom.",
    "Ask about timing and periodicity.",
    "A fix that failed is evidence.",
    "Earlier conclusions prove nothing.",
)

# Worth asking of any problem, whatever the model has thought of.
STANDING_QUESTIONS = (
    "What changed shortly before this began?",
    "When does it happen, and is there a pattern to the timing?",
    "What else is affected, and what still works?",
)


def pasteable_prompt() -> str:
    rules = "\n".join(f"- {rule}" for rule in RULES)
    return f"""\
Help me find the root cause of a problem. Do not offer a fix until the steps below call for one.

Rules:
{rules}

Steps:
1. Restate the symptom and what was already tried.
2. List at least {MIN_CAUSES} different causes.
3. Keep a grid with a row for each cause and a column for each answer. Mark every cell
   supports, contradicts or neutral. Show the grid in every reply.
4. Think of a few questions, and predict how each cause would answer them. Ask the one that
   best splits the causes for the least effort, then wait for my answer. Never repeat a
   question. "I don't know" is a fair answer.
5. Add any cause that my answer suggests. Rule a cause out only by citing an answer.
6. When one cause explains every answer, ask what causes it in turn. Then propose a fix and a
   cheap test of it.
7. The case ends when I confirm the fix. If the fix fails or no cause is left, list new causes
   and go on. After {MAX_QUESTIONS} questions, say "unresolved" and show the grid.

My problem:
"""
