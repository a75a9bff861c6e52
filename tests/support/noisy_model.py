"""A model and a judge on loopback that never give the same reply twice.

To a prompt with "q N", the model says "aN" and a serial number. Every fifth case is a coin toss,
and a prompt that holds "misleading" is always answered wrongly. The judge errs now and then.
"""

import json
import re
from collections import Counter
from random import Random
from zlib import crc32

from support.judge_server import JudgeServer, Raw
from support.model_server import reply_to


class NoisyModel(JudgeServer):
    def __init__(self):
        super().__init__(self.reply)
        self.spoil = lambda request, reply: reply
        """Gives what is sent in place of a reply."""
        self._counted = 0
        self._asked = Counter()

    @property
    def replay(self):
        return f"--rag-replay={self.host}"

    @property
    def host(self):
        return self.url.split("/")[2]

    def calls(self):
        """By model, since this was last asked. For embeddings, it counts the texts."""
        new, self._counted = self.requests[self._counted :], len(self.requests)
        counts = Counter()
        for request in new:
            counts[request.body["model"]] += len(_texts(request)) if _embeds(request) else 1
        return counts

    def reply(self, request):
        if _embeds(request):
            return self.spoil(request, _embeddings(request))
        prompt = json.dumps(request.body)
        n = int(re.search(r"q (\d+)|$", prompt)[1] or 0)
        # By the case, so that the order in which workers come changes no score.
        self._asked[n, request.body["model"]] += 1
        chance = Random(f"{n} {self._asked[n, request.body['model']]}").random()
        if request.body["model"] == "judge":
            is_right = f"a{n} #" in prompt and chance > 0.1
            return self.spoil(request, {"reasoning": f"#{request.number}", "correct": is_right})
        is_right = "misleading" not in prompt and (n % 5 != 4 or chance < 0.5)
        kind, body = reply_to(request.path, request.body)
        body = body.replace("Paris.", f"{f'a{n}' if is_right else 'wrong'} #{request.number}.")
        return self.spoil(request, Raw(body, headers={"Content-Type": kind}))


def embedding(text):
    random = Random(crc32(str(text).encode()))
    return [random.randrange(-64, 64) / 64 for _ in range(8)]


def _embeds(request):
    return request.path.endswith("/embeddings")


def _texts(request):
    texts = request.body["input"]
    return [texts] if isinstance(texts, str) else texts


def _embeddings(request):
    texts = _texts(request)
    data = [
        {"object": "embedding", "index": index, "embedding": embedding(text)}
        for index, text in enumerate(texts)
    ]
    usage = dict.fromkeys(("prompt_tokens", "total_tokens"), 2 * len(texts))
    return Raw({"object": "list", "data": data, "model": request.body["model"], "usage": usage})
