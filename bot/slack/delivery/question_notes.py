"""Posts questions and answers, and follows up on a question that nobody has acted on."""

from functools import partial

from blocks.kit.mrkdwn import mrkdwn
from blocks.questions import choice_prompt, question_note
from bot.runtime.clock import Clock
from bot.services.requests.request_service import RequestService
from bot.services.requests.view_cache import ViewCache
from bot.slack.client.web_api import Identity
from bot.slack.delivery.idempotent_post import Poster
from bot.workers.outbox import NotYet
from engine.deliveries import ChaseQuestion, QuestionNote
from engine.requests.questions.asking import numbered
from engine.requests.questions.commands import QuestionOverdue
from storage.outbox import jobs


class QuestionNotes:
    def __init__(
        self,
        clock: Clock,
        request_service: RequestService,
        view_cache: ViewCache,
        poster: Poster,
        identity: Identity,
    ) -> None:
        self._clock = clock
        self._request_service = request_service
        self._view_cache = view_cache
        self._poster = poster
        self._identity = identity

    async def post(self, job: jobs.Job, note: QuestionNote) -> None:
        request = await self._request_service.get(job.about)
        question = numbered(request, note.number)
        # If the question has moved on since, a later note tells of that.
        if question is None or note.news not in ("asked", question.status):
            return
        view = await self._view_cache.of(request)
        draw = partial(question_note, view, question, note.news, self._identity.url)
        await self._poster.note(job, note.to, note.thread_ts, draw)

    async def chase(self, job: jobs.Job, chase: ChaseQuestion) -> None:
        if (early := chase.due - self._clock()) > 0:
            raise NotYet(early)
        request = await self._request_service.get(job.about)
        question = numbered(request, chase.number)
        if question and question.awaits_caller:
            await self._request_service.apply(request.id, QuestionOverdue(question.number))
        elif question and question.to == "undecided" and request.is_open:
            # Slack may never have shown the first prompt, which was ephemeral.
            link = (await self._view_cache.of(request)).card_link(self._identity.url, question.by)
            await self._poster.note(
                job, question.by, None, partial(choice_prompt, request, question, mrkdwn(link))
            )
