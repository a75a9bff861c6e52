import json

import httpx


def gone(request):
    raise httpx.ConnectError("the model that gave the recordings is gone")


client = httpx.Client(base_url="http://model.invalid/v1", transport=httpx.MockTransport(gone))


def answer(question):
    """It embeds the question, and then asks for one whole reply and one stream."""
    client.post("/embeddings", json={"model": "embedder", "input": [question]})
    body = {"model": "model", "messages": [{"role": "user", "content": question}]}
    count = client.post("/responses", json=body).json()["output_text"]
    with client.stream("POST", "/chat/completions", json={**body, "stream": True}) as reply:
        events = [json.loads(line[5:]) for line in reply.iter_lines() if "choices" in line]
    return count + "".join(event["choices"][0]["delta"]["content"] for event in events)
