"""What a person does with finished work in git: commit it, merge it, discard it or propose it."""

import asyncio
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Literal

from spine_tui.errors import SpineError
from spine_tui.events import recorded as ev
from spine_tui.events.vocabulary import Record, Status, WorkType
from spine_tui.events.work import Work
from spine_tui.masking.secrets import Secrets
from spine_tui.service.session import Session
from spine_tui.service.tasks.chores import uncommitted
from spine_tui.service.tasks.committing import KEPT, paths_of, title_of, to_commit
from spine_tui.service.tasks.decisions import Decision
from spine_tui.service.tasks.locks import Locks
from spine_tui.service.tasks.tasks import Tasks
from spine_tui.tools.commands import CommandTools
from spine_tui.tools.files import FileTools
from spine_tui.tools.tree import InPlace
from spine_tui.workflow.engine import COMMAND_SECONDS
from spine_tui.workflow.report import files_changed, report
from spine_tui.workspace import worktree
from spine_tui.workspace.files import read_entry, write_atomically

_SHORT_WORD = 7  # a secret no longer than this may be in a diff by chance
_URL = re.compile(r"^https?://\S+/pull/\d+$", re.MULTILINE)


class PullRequest(Record):
    outcome: Literal["success", "partial", "failed"]
    branch: str
    commit_sha: str
    pr_url: str | None = None
    pr_existing: bool = False
    receipts: tuple[str, ...] = ()  # the hash of each step's
    problem: str = ""


class Branches:
    def __init__(self, session: Session, tasks: Tasks | None = None) -> None:
        """With `tasks`, what it does is part of that conversation."""
        self._session = session
        self._project = session.project
        self._tasks = tasks or Tasks(session)
        self._locks = Locks(session)

    async def commit(self, work_id: str | None, message: str | None = None) -> ev.Report:
        """Only kept work's own files, whatever else is staged."""
        root, secrets = self._project.root, self._session.secrets
        works = await to_commit(self._session, work_id, self._tasks.last)
        _refuse_nested(root, changed := paths_of(works))
        paths = await asyncio.to_thread(worktree.committable, root, changed)
        if not (names := shlex.join(paths)):
            raise SpineError(f"Work {works[-1].id} changed no file that git would commit.")
        for work in works:
            own = [path for path in paths if path in work.changes]
            await asyncio.to_thread(self._refuse_new_secret, work, own, secrets)
        subject = _quoted(secrets.mask(message or title_of(works[0])))
        return await self._as_asked(f"git add -- {names} && git commit -m {subject} -- {names}")

    def _refuse_new_secret(self, work: Work, paths: list[str], secrets: Secrets) -> None:
        """A command of the model's may have copied one out of an ignored file."""
        root, snapshots = self._project.root, self._project.snapshots
        now = {path: entry.content for path in paths if (entry := read_entry(root, path))}
        values = (v.encode(errors="replace") for v in secrets.known().values if v[_SHORT_WORD:])
        for value, path in ((v, path) for v in values for path in now if v in now[path]):
            saved = ((p, work.changes[p][0].before) for p in paths)
            if not any(name and value in snapshots.load(name, p) for p, name in saved):
                raise SpineError(
                    f"The work put one of your secrets into {path}, so it was not committed. "
                    "Take it out, or commit with git if you mean it."
                )

    async def merge(self, work_id: str) -> ev.Report:
        work = (await (await self._session.log()).open(work_id)).work
        if obstacle := await self.obstacle_to_merging(work):
            raise SpineError(obstacle)
        return await self._as_asked(f"git merge --no-edit {worktree.branch_for(work.id)}")

    async def obstacle_to_merging(self, work: Work) -> str:
        try:
            branch = await self._branch_of(work)
        except SpineError as error:
            return str(error)
        if not report(work).verified:
            return f"No check proved {branch}. If you trust it, use `git merge {branch}`."
        if await asyncio.to_thread(worktree.would_conflict, self._project, branch):
            return f"{branch} conflicts with your branch. Use `git merge {branch}`."
        if await asyncio.to_thread(uncommitted, self._session, files_changed(work)):
            return f"You have uncommitted changes in {branch}'s files. Commit or undo them first."
        return ""

    async def is_merged(self, work: Work) -> bool:
        name = f"refs/heads/{worktree.branch_for(work.id)}"
        look = "for-each-ref", "--merged", "HEAD", name
        is_finished = work.branch and work.status in KEPT
        return bool(
            is_finished and await asyncio.to_thread(worktree.git, self._project.root, *look)
        )

    async def can_propose(self, work: Work) -> bool:
        if not (work.branch and work.status in KEPT and shutil.which("gh")):
            return False
        remotes = await asyncio.to_thread(worktree.git, self._project.root, "remote")
        return "origin" in remotes.split()

    async def discard(self, work_id: str) -> None:
        async with self._locks.at(work_id) as journal:
            work = journal.work
            if not work.apart:
                raise SpineError(f"Work {work.id} has no branch. `spine-tui undo` takes it back.")
            if work.branch:
                await asyncio.to_thread(worktree.delete_branch, self._project, work.id)
            await journal.record(ev.StatusChanged(status=Status.REJECTED, reason="Discarded."))

    async def open_pull_request(
        self, work_id: str, *, title: str | None = None, body: str | None = None, draft: bool = True
    ) -> PullRequest:
        """The caller has the user's word. Only the work's own branch is pushed, never by force."""
        session, root = self._session, self._project.root
        async with self._locks.at(work_id) as journal:
            work = journal.work
            branch = await self._branch_of(work)
            await asyncio.to_thread(_refuse_leak, root, branch, journal.secrets)
            sha = await asyncio.to_thread(worktree.git, root, "rev-parse", branch)
            # A task may be a stranger's comment, so its words reach `gh` only through files.
            folder = f".spine/artifacts/{work.id}"
            for name, text in (("title", title or title_of(work)), ("body", body or _body(work))):
                write_atomically(root / folder / f"pr-{name}", journal.storable(text).encode())
            base = session.settings.github.base_branch
            options = " --draft" * draft + (f" --base {shlex.quote(base)}" if base else "")
            steps = (
                f"git push origin refs/heads/{branch}:refs/heads/{branch}",
                f"gh pr list --head {branch} --state open --json url --jq '.[].url'",
                f'gh pr create --head {branch} --title "$(cat {folder}/pr-title)" '
                f"--body-file {folder}/pr-body{options}",
            )
            access = replace(session.access, rules=replace(session.access.rules, allow=steps))
            checkout = InPlace(FileTools(self._project, journal, access))
            commands, started = CommandTools(checkout, watched=False), work.seq
            result = PullRequest(outcome="failed", branch=branch, commit_sha=sha)
            for number, step in enumerate(steps):
                ran = await commands.run(step, timeout=COMMAND_SECONDS)
                if ran.exit_code != 0:
                    result = result.model_copy(update={"problem": ran.output.strip()[-400:]})
                    break
                if number and (url := _URL.search(ran.output)):
                    found = {"outcome": "success", "pr_url": url[0], "pr_existing": number == 1}
                    result = result.model_copy(update=found)
                    break
                result = result.model_copy(update={"outcome": "partial"})
            await journal.record(ev.Noted(text=f"Pull request: {result.pr_url or result.outcome}"))
            written = await (await session.log()).events(work_id=work.id, kinds=[ev.ReceiptWritten])
            hashes = (
                e.hash for e in written if isinstance(e, ev.ReceiptWritten) and e.seq > started
            )
            return result.model_copy(update={"receipts": tuple(hashes)})

    async def _branch_of(self, work: Work) -> str:
        branch = worktree.branch_for(work.id)
        exists = bool(work.branch) and await asyncio.to_thread(
            worktree.has_branch, self._project, work.id
        )
        if not (exists and work.status in KEPT):
            raise SpineError(f"Work {work.id} is {work.status}, and has no finished branch.")
        return branch

    async def _as_asked(self, command: str) -> ev.Report:
        """Asking for it was the permission. A deny rule or a read-only posture still holds."""
        ran = await self._tasks.send(command, WorkType.COMMAND)
        if ran.status.waiting:
            return await self._tasks.resume(ran.work_id, Decision("approve", scope="once"))
        return ran


def _refuse_leak(root: Path, branch: str, secrets: Secrets) -> None:
    """A file cannot be masked, so a branch that gained a known secret has to stay here."""

    def lines(sign: str, command: str, commits: str) -> str:
        shown = worktree.git(root, command, "-p", "--no-color", "--no-ext-diff", commits, "--")
        return "\n".join(line for line in shown.splitlines() if line.startswith(sign))

    added, replaced = lines("+", "log", f"HEAD..{branch}"), lines("-", "diff", f"HEAD...{branch}")
    if any(v in added and v not in replaced for v in secrets.known().values if v[_SHORT_WORD:]):
        raise SpineError(
            f"{branch} puts one of your secrets into a file, so it was not pushed. "
            f"`git log -p HEAD..{branch}` shows where."
        )


def _refuse_nested(root: Path, paths: tuple[str, ...]) -> None:
    for path in paths:
        for inner in (up for up in Path(path).parents[:-1] if (root / up / ".git").exists()):
            raise SpineError(
                f"{path} is in the submodule {inner}. Commit it there, with "
                f"`git -C {shlex.quote(str(inner))} commit -a`, and then commit {inner} here."
            )


def _body(work: Work) -> str:
    return f"{work.task}\n\n{work.reason}\n"


def _quoted(message: str) -> str:
    """The user sees the command, and `shlex` makes five characters of each apostrophe."""
    is_plain = message.isprintable() and not {*message} & {*'"$`\\!'}
    return f'"{message}"' if "'" in message and is_plain else shlex.quote(message)
