"""The queries behind a person's lists, on more rows and groups than the tests through Slack make."""

import pytest

from storage import participants
from storage.db.database import Database
from storage.db.tables import ParticipantRow, RequestRow, table_of
from storage.queries import history, open_requests

ME, MY_LEADS = "U0ME", "S0LEADS"


@pytest.fixture
def session(database_url):
    with Database(database_url).session(writes=True) as session:
        yield session


def id_of(number):
    return f"req_{number:04}"


def store(session, requests, people):
    table = table_of(RequestRow)
    usual = dict.fromkeys(table.columns.keys()) | {"policy": "default", "kind": "approval", "caller": "shop"}
    usual |= {"status": "pending", "chain_head": "", "state": "{}"}
    usual |= {"created_at": 0, "escalated": 0, "chain_length": 0}
    rows = (usual | {"id": id_of(number), **each} for number, each in enumerate(requests))
    session.load(table, [tuple(row.values()) for row in rows])
    session.load(table_of(ParticipantRow), [(id_of(number), part, who) for number, part, who in people])


def test_each_open_request_is_grouped_by_the_viewers_own_part_in_it(session):
    people = [(1, "assignee", ME), (2, "voter", ME), (3, "lead", ME), (4, "lead", MY_LEADS)]
    people += [(5, part, "U0OTHER") for part in ("assignee", "voter", "lead")]
    store(session, [{"requested_by": ME}, {}, {}, {}, {}, {"requested_by": "U0OTHER"}, {}], people)

    def listed(wanted):
        page = open_requests.page(session, open_requests.Viewer(ME, (MY_LEADS,)), wanted, 1, 10)
        return [int(id[-4:]) for id in page.ids]

    assert listed(lambda group: group.requested_by == ME) == [0]
    assert listed(lambda group: group.assignees == [ME]) == [1]
    assert listed(lambda group: group.voters == [ME]) == [2]
    assert listed(lambda group: group.escalated_to == [ME]) == [3, 4]
    assert listed(lambda group: not (group.assignees or group.voters or group.escalated_to)) == [0, 5, 6]


def test_a_list_can_choose_among_a_thousand_groups(session):
    store(session, [{"caller": f"caller {number}"} for number in range(1100)], [])
    viewer = open_requests.Viewer(ME, ())
    page = open_requests.page(session, viewer, lambda group: group.caller != "caller 1", 1, 3)
    assert (page.total, page.ids) == (1099, [id_of(0), id_of(2), id_of(3)])


def test_history_lists_each_request_once_with_its_own_participants(session):
    numbers = range(2 * participants.BATCH_SIZE + 1)
    people = [(number, "assignee", ME) for number in numbers]
    people += [(number, "lead", f"U0LEAD{number}") for number in numbers]
    store(session, [{"ended_at": number, "requested_by": ME} for number in numbers], people)
    with history.latest_ended(session, ME, ["default"], {}, limit=500) as listed:
        assert [(each.id, each.assignees, each.escalated_to) for each in listed] == [
            (id_of(number), [ME], [f"U0LEAD{number}"]) for number in reversed(numbers)
        ]
