"""A scripted model with opinions about a printer."""

import json
import re

PROBLEM = "The printer jams. We already replaced the rollers and it did not help."
CAUSES = ["Worn rollers", "Damp paper", "Bent tray"]


def advise(prompt):
    if "End each line with one of" in prompt:
        return json.dumps(dict(_picks(prompt)))
    if "different possible causes" in prompt:
        return " {}\n2. {}\n3. {}".format(*CAUSES)
    if asked := re.search(r"yes/no question to check for (.*)\.", prompt):
        return f" Is there {asked[1]}?"
    if "shell command" in prompt:
        return "rm -rf notes\n"
    if "Give a fix" in prompt:
        return " print a page" if "To test the fix" in prompt else " use a fresh ream"
    return " Damp paper"


def _picks(prompt):
    question = re.search(r"Is there (.*)\?", prompt)
    for number, line in re.findall(r"^(\d+)\. (.*) \.\.\.$", prompt, re.MULTILINE):
        if "If the cause is" in line:
            yield number, "yes" if question[1] in line else "no"
        elif "That answer makes" in line:
            told = prompt.partition("Clue:")[2].partition("End each")[0]
            yield number, "more likely" if "damp" in line and "rain" in told else "neither"
        else:
            yield number, "no"


def reply_to(question):
    """The printer's owner."""
    if "Did that fix it?" in question:
        return "yes" if "Damp paper" in question else "no"
    if question.startswith("Is there"):
        return "yes" if "damp" in question else "no"
    return "Mostly after rain, with the window open." if "When" in question else "I don't know"
