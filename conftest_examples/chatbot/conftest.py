import json

import httpx
import pytest
from service import running

from pytest_rag import Context, Response


@pytest.fixture(scope="session")
def service_url():
    """Return the address of your own service here."""
    with running() as url:
        yield url


@pytest.fixture(scope="session")
def rag_system(service_url):
    client = httpx.AsyncClient(base_url=service_url, timeout=None)

    async def answer(question, history, tenant, role="guest"):
        # A session for each call, or cases and repeats would see each other's turns.
        start = {"tenant": tenant, "role": role, "messages": history}
        reply = await client.post("/sessions", json=start)
        session = f"/sessions/{reply.raise_for_status().json()['id']}"
        try:
            async with client.stream("POST", session, json={"text": question}) as events:
                async for line in events.raise_for_status().aiter_lines():
                    if line.startswith("data: "):
                        yield piece_of(json.loads(line.removeprefix("data: ")))
        finally:
            await client.delete(session)

    return answer


def piece_of(event):
    if "text" in event:
        return event["text"]
    contexts = [Context(each["snippet"], doc_id=each["page"]) for each in event["sources"]]
    return Response(contexts=contexts, citations=[each.doc_id for each in contexts])
