"""Documents with plain facts, and a model that drafts rows from them."""

import re

from support.judging import blocks

FACT = re.compile(r"Pier (\d+) has a (\w+) lamp[^.]*\.")
COLOURS = ("red", "green", "blue", "white")


def write_ports(project, documents=6):
    for port in range(documents):
        piers = range(100 * port + 100, 100 * port + 200)
        facts = (f"Pier {pier} has a {COLOURS[pier % 4]} lamp." for pier in piers)
        project.write(f"docs/port{port}.md", "\n".join(facts))


def author(request):
    material = blocks(request)
    facts = FACT.finditer("\n".join(material.values()))
    if question := material.get("question"):
        fact = next((each for each in facts if f"lamp of pier {each[1]}?" in question), None)
        return {"quote": fact[0], "answer": fact[2]} if fact else {"quote": "", "answer": ""}
    fact = next(facts)
    question = f"Which colour is the lamp of pier {fact[1]}?"
    return {"quote": fact[0], "question": question, "answer": fact[2]}


def reader(request):
    """Drafts from the first sentence of any passage, and answers a plain prompt with its text."""
    material = blocks(request)
    if not material:
        return request.text.splitlines()[0]
    quote = re.search(r"(?m)^[^(].*?\.", next(t for n, t in material.items() if "passage" in n))[0]
    subject, answer = re.fullmatch(r"(.*) (\w+ \w+)\.", quote).groups()
    row = {"quote": quote, "question": f"{subject} what?", "answer": answer}
    if question := material.get("question"):
        return {"quote": quote, "answer": answer * (subject.split()[1] in question)}
    return row
