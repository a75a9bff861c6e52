from collections import Counter

asked = Counter()


def answer(question):
    """Box 0 is always wrong, and box 1 is worded differently in its second repeat."""
    box = int(question[-2])
    asked[box] += 1
    wordy = "Genau " if (box, asked[box]) == (1, 2) else ""
    text = f"{wordy}{box + 2} Äpfel" if box else "Nothing"
    return {"answer": text, "contexts": [{"text": f"Box {box}", "doc_id": f"d{box}"}]}
