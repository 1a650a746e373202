"""Uploading a request's files to the thread of a card, as one message."""

import asyncio
import logging

from blocks.viewmodel.text import plural
from bot.services.attachments.downloads import Downloads, StoredFile
from bot.services.requests.request_service import RequestService
from bot.slack.client.web_api import Json, SlackApi, SlackError
from bot.slack.delivery.idempotent_post import Poster
from engine.deliveries import ShareFiles
from engine.requests.commands import FilesShared
from engine.requests.model import Card
from storage.outbox import jobs

log = logging.getLogger(__name__)
_MAX_AT_ONCE = 4
_MAX_FAILURES = 12  # About six minutes.


class FileSharer:
    def __init__(
        self, request_service: RequestService, downloads: Downloads, slack_api: SlackApi, poster: Poster
    ) -> None:
        self._request_service = request_service
        self._downloads = downloads
        self._slack_api = slack_api
        self._poster = poster
        self._turns = asyncio.Semaphore(_MAX_AT_ONCE)

    async def share(self, job: jobs.Job, delivery: ShareFiles) -> None:
        error = None
        try:
            if not await self._share(job, delivery.card):
                return
        except SlackError as failure:
            if failure.throttled or (failure.transient and job.failures < _MAX_FAILURES):
                raise
            log.warning("could not put the attachments of %s in Slack (%s)", job.about, failure)
            error = failure.error
        await self._request_service.apply(job.about, FilesShared(delivery.card, error))

    async def _share(self, job: jobs.Job, card: Card) -> bool:
        """False if the files are no longer needed there."""
        request = await self._request_service.get(job.about)
        marker = f"to `{request.id}`"
        if await self._poster.find(job.attempted_at, card.channel, card.thread_ts, marker):
            return True
        if not (request.is_open and card in request.delivery.cards):
            return False
        files = [each for each in await self._downloads.files_of(request) if each.attachment.size]
        if not files:
            return False
        async with self._turns:
            uploaded = [await self._upload(each) for each in files]
        # Slack discards whatever is not completed, so only this last step could post anything twice.
        await self._poster.begin_attempt(job)
        await self._slack_api.call(
            "files.completeUploadExternal",
            files=uploaded,
            channel_id=card.channel,
            thread_ts=card.thread_ts,
            # An image could show anything, a card included, so the comment says whose it is.
            initial_comment=f"The caller's {plural(len(files), 'attachment')} {marker}",
        )
        return True

    async def _upload(self, file: StoredFile) -> Json:
        name, size = file.attachment.download_name, file.attachment.size
        place = await self._slack_api.call("files.getUploadURLExternal", filename=name, length=size)
        await self._slack_api.upload(place["upload_url"], size, file.read())
        return {"id": place["file_id"], "title": name}
