import random
import runpy
from pathlib import Path

import pytest

from support.attempts import scored

RIGHT = [
    # question, gold, answer
    ("What is the capital of France?", "Paris", "The capital of France is **Paris**."),
    ("Where?", "São Paulo", "It is in Sao Paulo."),
    ("Where?", "Łódź", "lodz"),
    ("Where?", "Paris, France", "It took place in Paris."),
    ("Where?", "the United States of America", "In the U.S."),
    ("Where?", "USA", "the US"),
    ("Where?", "Italy", "It is an Italian dish."),
    ("Where?", "St. Petersburg", "Saint Petersburg[1]"),
    ("Where?", "Valinor", "They sail to Valinor⁷."),
    ("Who?", "Abraham Lincoln", "It was President Lincoln."),
    ("Who?", "William Jefferson Clinton", "The winner was Bill Clinton."),
    ("Who?", "John Ronald Reuel Tolkien", "It was written by J. R. R. Tolkien."),
    ("Who?", "J.K. Rowling", "JK Rowling's idea"),
    ("Who?", "Tchaikovsky", "Tchaikovski"),
    ("Who?", "Henry VIII", "Henry the Eighth"),
    ("Who?", "Simon & Garfunkel", "Garfunkel and Simon"),
    ("Who?", "Ada Lovelace, who died in 1852", "Ada Lovelace"),
    ("What?", "sea shells", "She sells seashells."),
    ("What?", "email", "by e-mail"),
    ("What?", "wifi", "Wi-Fi"),
    ("What?", "batteries", "A battery."),
    ("What?", "World War II", "the Second World War"),
    ("What?", "copper (Cu)", "copper"),
    ("What?", "The Who", "It was the Who."),
    ("What?", "C++", "It is written in C++."),
    ("Which address?", "help@shop.example", "Write to Help@shop.example."),
    ("Which page?", "https://www.shop.example/help/", "See shop.example/help."),
    ("Which vitamin?", "Vitamin A", "It is vitamin A."),
    ("Which sign?", "€", "The sign is € here"),
    ("Which grade?", "A", "Grade A."),
    ("How many?", "21", "There are twenty-one."),
    ("How many?", "two hundred and five", "205"),
    ("How many?", "1,200,000", "about 1.2 million"),
    ("How many?", "2.50", "2.5"),
    ("How much?", "$5", "five dollars"),
    ("How much?", "15%", "fifteen per cent"),
    ("How long?", "30 days", "There is a 30-day window."),
    ("How long?", "30 days", "Not 14 days, but 30."),
    ("How far?", "12 kilometres", "12km"),
    ("How cold?", "-5", "It is −5 degrees."),
    ("Which?", "21st", "the twenty-first"),
    ("When?", "May 18, 2018", "On the 18th of May 2018."),
    ("When?", "18 May 2018", "2018-05-18"),
    ("When?", "2018-05-18", "18.05.2018"),
    ("When?", "Sept. 3, 1939", "9/3/1939"),
    ("In what year?", "May 18, 2018", "2018"),
    ("When?", "1939-45", "from 1939 to 1945"),
    ("When?", "the 90s", "in the early 1990s"),
    ("When?", "9:00 a.m.", "at 9am"),
    ("Is it open?", "yes", "Yes, it is."),
    ("Is it open?", "No", "**No** - it closed."),
    ("Is it open?", "no", "Having checked, the answer is no."),
    ("Is Oslo in Norway?", "yes", "Oslo is in Norway."),
    ("Is Oslo in Sweden?", "no", "Oslo isn't in Sweden."),
    ("Can I pay cash?", "No, cards only", "No."),
    ("Are pets allowed?", "not allowed", "Pets aren't allowed."),
    ("Which is older, Rome or Oslo?", "Rome", "Rome is older than Oslo."),
    ("Which is older, Oslo or Rome?", "Rome", "Between Oslo and Rome, Rome is older."),
    ("Of Oslo and Rome, which is older?", "Rome", "Rome is older."),
    ("Which river runs through Hudson, New York?", "Hudson", "The Hudson."),
    ("Who won?", "Ana", "Who won? Ana did."),
    ("Who won?", "Ana", "I can't be sure, but it was probably Ana."),
    ("Who won?", "Ana", "Ana won. I don't know the score."),
    ("Who won?", "Insufficient information.", "I don't know."),
    ("Which song?", "I Don't Know Why", "I Don't Know Why"),
    ("首都是哪里？", "北京", "中国的首都是北京。"),
    ("几点开门？", "图书馆九点开门", "图书馆在九点开门。"),
    ("几天？", "30天", "退款期限是30天。"),
    ("开门吗？", "是", "是的，开门。"),
    ("首都は？", "東京", "首都は東京です。"),
    ("수도는?", "서울", "수도는 서울입니다."),
    ("Где?", "Москва", "Музей находится в Москве."),
    ("Wo?", "Hauptstraße 5", "In der HAUPTSTRASSE 5."),
    ("Wie viel?", "3,5 Prozent", "Es sind 3.5 Prozent."),
    ("Offen?", "nein", "Nein, leider."),
    ("राजधानी?", "दिल्ली", "राजधानी दिल्ली है।"),
    ("أين؟", "القاهرة", "العاصمة هي القاهرة."),
    ("Where?", "Paris", "<think>I don't know. Lyon?</think>Paris."),
    ("Where?", "Paris", "The context does not say. From my own knowledge, it is Paris."),
    ("What is the capital?", "Bern", "Bern is not the largest city, but it is the capital."),
    ("Which is not rocky?", "Jupiter", "Jupiter is not the rocky one."),
    ("Which?", "pip", "Instead of conda, use pip."),
    ("Which?", "Mumbai", "Mumbai or Bombay"),
    ("How can I pay?", "credit card", "You can pay by either credit card or PayPal."),
    ("How long?", "30 days", "30 days or 1 month."),
    ("How long?", "1-2 days", "1 or 2 days"),
    ("How long?", "30 days", "No more than 30 days."),
    ("How much?", "at most 10 GB", "Up to 10 GB."),
    ("How much?", "-5%", "It was minus 5 percent."),
    ("How much?", "$20", "USD 20.00"),
    ("Which list?", "[1, 2]", "The result is [1, 2]."),
    ("Policy?", "non-refundable", "It is not refundable."),
    ("Policy?", "not refundable", "It is nonrefundable."),
    ("When?", "2019-03-03 00:00:00", "March 3, 2019"),
    ("Wann?", "3. März 2019", "03.03.2019"),
    ("Is shipping free?", "yes", "Shipping is free, with no minimum."),
    ("Is it free?", "yes", "It is free for non-members."),
    ("Is it refundable?", "no", "It is non-refundable."),
    ("Can I bring a dog?", "yes", "You can bring a dog."),
    # Another way to write the same figure.
    ("What were wages, in EUR thousands?", "310", "Wages came to €310 thousand."),
    ("What were wages, in EUR thousands?", "7,300", "They were €7.3 million."),
    ("What were wages, in millions?", "$12 million", "They were 12."),
    ("What was the result?", "(4.5)", "It was -4.5."),
    ("When do you open?", "1:30 pm", "We open at 13:30."),
    ("When do you open?", "19:00", "At 7 pm."),
    ("When do you open?", "12 pm", "At noon."),
    ("How did costs move?", "-6%", "Costs dropped by 6%."),
    ("How did costs move?", "down 6%", "Costs fell 6% in the year."),
    ("How many tokens?", "13 billion", "It saw 13B tokens."),
    ("How many tokens?", "2 million", r"It saw $2 \times 10^{6}$ tokens."),
    ("What is the rate?", "4%", r"It is $4\%$."),
    ("What is the total?", "$3,100", r"We get \(\boxed{\$3{,}100}\)."),
    ("Wie viele Plätze hat der Saal?", "1.200", "Der Saal hat 1200 Plätze."),
    ("How long?", "90 minutes", "It lasts 1.5 hours."),
    ("How long?", "14 days", "Two weeks."),
    ("How much?", "$0.40", "It costs 40 cents."),
    ("How many branches are open?", "0", "There are no branches open."),
    ("What is the setup fee?", "$0", "Setup is free."),
    ("Which number?", "(030) 555-0101", "Call 030 5550101."),
    ("Which version?", "2.0", "You need version 2."),
    ("Which version?", "3.11", "Python 3.11.2"),
    ("How tall?", "1.50", "It is 1.5 m tall."),
    # Another way to write the same name, or a word of the same meaning.
    ("Who runs it?", "NHS (National Health Service)", "The National Health Service."),
    ("Who runs it?", "National Health Service", "The NHS does."),
    ("Who runs it?", "NHS", "It is run by the National Health Service."),
    ("Who?", "Okoye, Dr. Lena", "It was Lena Okoye."),
    ("Who?", "William G. Brown", "William Gannet Brown"),
    ("Depo nerede?", "İzmir", "Depomuz İzmir'dedir."),
    ("Who?", "O'Brien", "It was OBrien."),
    ("How long?", "3 business days", "It takes 3 working days."),
    ("What does it cost?", "$9 per month", "It is $9 monthly."),
    # These are no citations, and no denials.
    ("Which document says so?", "the handbook", "It says so there. Source: the handbook"),
    ("Where is it written?", "faq.pdf", "In the FAQ (faq.pdf)."),
    ("What is my booking?", "XK42", "It is confirmed. Reference: XK42"),
    ("Who makes it?", "Acme", "It is made by [Acme](https://example.org/a) in Ohio."),
    ("How long?", "30 days", "There is a limit (30 days, see section 4)."),
    ("How long?", "30 days", "It is short. Source: FAQ. You have 30 days."),
    ("How long was it?", "30 days", "It used to be 30 days, but now it is 14."),
    ("Which are not open?", "Oslo", "All are open except Oslo."),
    ("Are logs sold?", "No", "No information is sold to anyone."),
    ("Is it on all plans?", "Yes, on Team and Campus", "Yes."),
    ("Is there SSO?", "Yes, via SAML", "Yes, Acme supports SSO."),
    ("Do you ship to Canada?", "Yes", "We are happy to ship to Canada."),
    ("Is it open?", "No", "Sorry no."),
    ("Which day is the shop closed?", "Sunday", "We are open every day except Sunday."),
    ("Which plan lacks SSO?", "Basic", "Basic does not have SSO."),
    ("What is the original price?", "$50", "It is reduced from $50 to $40."),
    ("Which ticket?", "JIRA-1234", "It is tracked in [JIRA-1234]."),
    ("Which repository?", "shop", "https://example.org/acme/shop"),
    ("How long?", "24 months", "It has a warranty (valid for 24 months under Section 4)."),
    # These only look like another name, figure or kind.
    ("Who won?", "Verstappen", "Max Verstappen won."),
    ("Where?", "Seattle, Washington", "It is in Downtown Seattle."),
    ("Which firm?", "UnitedHealth Group", "United Health Group"),
    ("Total debt at end of 2021?", "$2,125 million", "Total debt was $2.125 billion."),
    ("What does it cost?", "SEK 99.50", "SEK 99.5"),
    ("What does it cost?", "$10 per month", "$10/mo with a 14-day free trial"),
    ("How did sales move?", "8% increase", "Sales were 8% higher as churn declined."),
    ("What score?", "Germany 7, Brazil 1", "Germany beat Brazil 7-1."),
]
WRONG = [
    ("Who pays the fare?", "the employer", "The employee pays it."),
    ("Who pays the fare?", "employees", "Employers do."),
    ("Who signs the log?", "the trainer", "The trainee signs it."),
    ("Who books the room?", "the interviewee", "The interviewer books it."),
    ("Where?", "Paris", "Lyon"),
    ("Where?", "Paris", "It is not in Paris."),
    ("Where?", "Paris", "I don't know whether it is Paris."),
    ("Where?", "Iran", "Iraq"),
    ("Where?", "Austria", "Australia"),
    ("Where?", "Niger", "Nigeria"),
    ("Where?", "Gambia", "Zambia"),
    ("Where?", "North Korea", "south korea"),
    ("Where?", "New York", "It is in New Jersey."),
    ("Where?", "Portland, Oregon", "It is in Portland, Maine."),
    ("Where?", "University of Texas", "At the University of Ohio."),
    ("Who?", "John Adams", "It was John Smith."),
    ("Who?", "John Adams", "It was Samuel Adams."),
    ("Who?", "John Adams", "John Smith and Mary Adams did."),
    ("Who?", "Henry VIII", "Henry VII"),
    ("Who?", "Elizabeth I", "Elizabeth II"),
    ("Who?", "The Washington Post", "It comes from the post-war years."),
    ("Who?", "Simon and Garfunkel", "Simon"),
    ("What?", "red, green and blue", "red and green"),
    ("What?", "beach soccer", "They play a lot of beach handball there."),
    ("What?", "C++", "C#"),
    ("Which address?", "help@shop.example", "Write to sales@shop.example for that."),
    ("Which page?", "https://shop.example/help/returns", "See shop.example/help/orders today."),
    ("Which setting?", "max_retry_count", "You should set max_retry_delay for that."),
    ("What?", "art", "They start early."),
    ("Which vitamin?", "Vitamin A", "It is vitamin C."),
    ("Which grade?", "A", "It was given a B."),
    ("Which plan?", "the Pro plan", "You need the Basic plan for that."),
    ("Which code?", "E-404", "E-405"),
    ("Which version?", "3.11.2", "3.2.11"),
    ("What score?", "3-2", "2-3"),
    ("How many?", "12", "1912"),
    ("How many?", "5", "twenty-five"),
    ("How many?", "5", "5.5"),
    ("How many?", "5", "See the manual [5]."),
    ("How many?", "1", "No one counted, but it is about 7."),
    ("How many?", "5 million", "5 billion"),
    ("How many?", "1500", "It came to 15001."),
    ("How cold?", "-5", "5"),
    ("How cold?", "5", "-5"),
    ("How long?", "30 days", "14 days"),
    ("How long?", "30 days", "30 months, give or take some days"),
    ("How long?", "30 business days", "It takes 30 business hours."),
    ("How much?", "$5", "€5"),
    ("How much?", "15%", "50%"),
    ("When?", "1969", "1968"),
    ("When?", "May 18, 2018", "May 19, 2018"),
    ("When?", "May 18, 2018", "June 18, 2018"),
    ("When?", "May 18, 2018", "May 18, 2019"),
    ("When?", "May 18, 2018", "On May 3, 2018, with 18 guests."),
    ("When?", "2018-05-06", "2018-06-05"),
    ("On what date?", "May 18, 2018", "2018"),
    ("When?", "9 am", "9 pm"),
    ("When?", "9:30", "9:45"),
    ("When?", "9:00", "9:45"),
    ("When?", "every Monday morning", "It is held every Friday morning."),
    ("Is it open?", "yes", "No."),
    ("Is it open?", "no", "Yes, there is no closure."),
    ("Is it open?", "yes", "Yes and no."),
    ("Is it open?", "no", "I have no idea."),
    ("Is Oslo in Sweden?", "yes", "Oslo is not in Sweden."),
    ("Is Oslo in Norway?", "yes", "Is Oslo in Norway?"),
    ("Is Oslo in Norway?", "yes", "You ask whether Oslo is in Norway."),
    ("Can I pay by card?", "Yes, cards are accepted", "No, cards are accepted only online."),
    ("Pets?", "not allowed", "They are allowed."),
    ("Refunds?", "refunds are available", "Refunds are not available."),
    ("Which is older, Rome or Oslo?", "Rome", "Which is older, Rome or Oslo?"),
    ("Which is older, Rome or Oslo?", "Rome", "which is older rome or oslo"),
    ("Which is older, Rome or Oslo?", "Rome", "Oslo is older than Rome."),
    ("Which is older, Rome or Oslo?", "Rome", "Either Rome or Oslo."),
    ("Which river runs through Hudson?", "Hudson River", "A river runs through Hudson."),
    ("Where?", "Paris", " "),
    ("首都是哪里？", "北京", "南京"),
    ("哪所？", "北京大学", "是南京大学。"),
    ("几天？", "30天", "14天"),
    ("几点？", "图书馆九点开门", "图书馆十点开门"),
    ("Где?", "Москва 5", "Казань 5"),
    ("Offen?", "ja", "Nein."),
    ("Where?", "Paris", "<think>Paris? No.</think>Lyon."),
    ("Where?", "Paris", "<think>Paris"),
    ("Where?", "Paris", "Lyon rather than Paris."),
    ("Where?", "Paris", "I don't think it is Paris."),
    ("Where?", "Paris", "It could be Lyon or Paris."),
    ("Where?", "Paris", "Lyon, Nice or Paris."),
    ("Where?", "Iceland", "Ireland"),
    ("What is the capital?", "Bern", "Bern is not the capital."),
    ("Who?", "Ana; Ben; Cem", "Ana and Ben"),
    ("How can I pay?", "credit card", "You have to pay for it with a debit card."),
    ("Which file?", "config.yaml", "You should edit the file config.json for that."),
    ("Policy?", "refundable", "It is non-refundable."),
    ("Policy?", "without a receipt", "You can do that only with a receipt."),
    ("How long?", "30 days", "It is no longer 30 days."),
    ("How long?", "30 days", "14 or 30 days"),
    ("How many?", "2", "According to document 2, there are three [1, 2] (source 2)."),
    ("How many?", "2", "These:\n1. Ana\n2. Ben\n3. Cem"),
    ("How old?", "at least 18", "At most 18."),
    ("Trend?", "increased by 5%", "Sales fell by 5%."),
    ("How much?", "$20", "EUR 20"),
    ("When?", "1969", "1968, 1969, or 1970"),
    ("When?", "44 BC", "44 AD"),
    ("Which month?", "May", "It may be June."),
    ("Is it free?", "Yes, over $50", "Yes, over $100."),
    ("Is it free?", "yes", "It might be free."),
    ("Is it free?", "no", "Yes and no."),
    ("Is it free?", "no", "No comment."),
    ("Wie lange?", "30 Tage", "Die Frist beträgt insgesamt genau 30 Monate."),
    ("Wie viele?", "5 Katzen", "5 Hunde"),
    ("Quand ?", "14 juillet 1789", "La prise a eu lieu le 14 juin 1789."),
    ("Когда?", "12 апреля 1961", "Полёт состоялся 12 августа 1961 года."),
    ("Où ?", "Paris", "Ce n'est pas Paris."),
    ("什么时候？", "1949年10月1日", "1949年1月10日"),
    ("首都？", "北京", "首都不是北京。"),
    ("首都は？", "東京", "東京ではありません。"),
    ("北京和上海哪个是首都？", "北京", "北京和上海哪个是首都？"),
    # A word of the gold was replaced by another of its kind.
    ("What is the quota?", "50 exports per day per team", "It is 50 exports per week per team."),
    ("What is the quota?", "50 a minute", "You get 50 per second."),
    ("What is the quota?", "50 per minute", "The hourly quota is 50."),
    ("What is the fee?", "$8 per room", "The fee is $8 per guest."),
    ("How long?", "10 working days", "You have ten calendar days to do it."),
    ("How did costs move?", "down 3%", "Costs were up 3% on the quarter."),
    ("How did costs move?", "a 3% increase", "We saw a 3% decline in costs."),
    ("What was the result?", "a loss of $2 million", "There was a profit of $2 million."),
    ("What is the price?", "€60 including VAT", "The price is €60 excluding VAT."),
    ("Wie viel?", "45 €", "Das sind 45 $."),
    ("Can I, and where?", "Yes, in Oslo and Bergen", "Yes, but only in Tromsø."),
    ("Is it open, or when?", "No, it reopens on Monday", "No, it reopens on Friday."),
    ("What are the fares?", "$9 for adults and $4 for pupils", "$4 for adults and $9 for pupils"),
    ("How did it change?", "from $18 to $22", "It went from $22 to $18."),
    # A name is more than a part of it.
    ("Which tool?", "Git", "We use GitHub."),
    ("Which version?", "1.20", "You need 1.2."),
    ("What is needed?", "2.10", "It needs Ruby 2.1."),
    ("Which phone?", "Pixel 7a", "They get a Pixel 7."),
    ("Which phone?", "Pixel 7", "They get a Pixel 7a."),
    ("Which phone?", "Pixel 7 Pro", "They get a Pixel 7."),
    ("Who signs?", "the President", "It is signed by the Vice President."),
    ("Who?", "Okoye, Dr. Lena", "It was Dr. Lena Fischer."),
    ("Who?", "Wilson, Carl Dean", "Dennis Wilson was the one."),
    # The gold stands only in a citation, or only as what is no longer so.
    ("How many?", "7", "You may keep ten days (see Section 7 of the policy)."),
    ("How many?", "7", "You may keep ten days [policy.pdf, p. 7]."),
    ("Who delivers?", "Norvex", "Palletta delivers.\n\nSources:\n- norvex-contract.pdf"),
    ("Where?", "Dublin", "In Oslo. More at https://example.org/regions/dublin"),
    ("Where?", "Dublin", "In Oslo. [Dublin](https://example.org/a)"),
    ("How much?", "$79", "It is ~~$79~~ $99."),
    ("Where is mail sorted?", "Leeds", "Mail is not sorted in Leeds, but in York."),
    ("Which browser is supported?", "Firefox", "Firefox isn't supported, so use Edge."),
    ("Which plan has logs?", "Growth", "Every plan except Growth has logs."),
    ("How long is it?", "30 days", "It used to be 30 days, but now it is 14."),
    ("What is the fee?", "$95", "It was raised from $95 to $120."),
    # No other way to write the figure.
    ("What were wages?", "310", "They were 310 million."),
    ("What were wages, in millions?", "310", "They were 310 billion."),
    ("When do you open?", "5 pm", "At 05:00."),
    ("How did costs move?", "-6%", "Costs rose by 6%."),
    ("How many branches are open?", "0", "There are 3, and no branches are shut."),
    ("What is the setup fee?", "$0", "Setup is not free."),
    ("Is there a fee?", "No", "No problem, there is a fee."),
    ("What is the fee?", "0", "There is a small fee. Feel free to contact us."),
    ("How many defects?", "0", "Several defects were found, none critical."),
    ("How many defects?", "0", "There were several, but no defects were fatal."),
    ("How long?", "60 minutes", "A session is 45 minutes; arrive 1 hour early."),
    ("How cold?", "-5", "It dropped to 5 degrees."),
    ("How many?", "5 million", "5 meters"),
    ("By how much?", "2 percentage points", "By 2 percent."),
    ("What does SLA stand for?", "Service Level Agreement", "An SLA is a licence addendum."),
    ("Who pays?", "the licensor", "The licensee pays."),
    ("Who?", "Richards", "It was Richardson."),
    ("When?", "2018-05-18", "It is not 2018-05-18."),
    ("Which number?", "555-010-1234", "It is not 555 0101234."),
    ("Which address?", "192.168.10.10", "Use 192.168.101.0."),
    ("Which flag?", "--no-cache", "Pass `--no-color` to skip the cache."),
    ("Which address?", "10.0.0.1", "It uses 10.0.0.10 for that."),
    ("Which router?", "AX-300S", "We supply the AX-300 router."),
]


@pytest.mark.parametrize(("question", "gold", "answer"), RIGHT)
def test_a_right_answer_matches_however_it_is_worded(question, gold, answer):
    score = scored("match", answer, question=question, expected=[gold])
    assert score.value == 1, score.reason


@pytest.mark.parametrize(("question", "gold", "answer"), WRONG)
def test_a_wrong_answer_does_not_match(question, gold, answer):
    score = scored("match", answer, question=question, expected=[gold])
    assert score.value == 0, score.reason


def test_the_reason_names_the_gold_that_matched_or_came_nearest():
    golds = ["Lyon", "30 days"]
    assert scored("match", "thirty days", expected=golds).reason == "states '30 days'"
    missed = scored("match", "14 days", expected=golds)
    assert missed.reason == "does not state '30 days': 30 is missing"
    other = scored("match", "The Atlantic Ocean", expected=["Pacific Ocean"])
    assert other.reason == "does not state 'Pacific Ocean': it has 'Atlantic' for 'Pacific'"


@pytest.mark.parametrize(
    ("answer", "abstained", "value"),
    [("I don't know.", None, 1), ("Paris", None, 0), ("", True, 1), ("", None, 0)],
)
def test_an_unanswerable_case_matches_when_the_system_abstains(answer, abstained, value):
    assert scored("match", answer, abstained=abstained, answerable=False).value == value


def test_a_choice_between_two_gold_answers_is_no_guess():
    assert scored("match", "1968 or 1969", expected=["1968", "1969"]).value == 1


def test_a_system_that_abstains_does_not_match_by_chance():
    assert scored("match", "Paris", abstained=True, expected=["Paris"]).value == 0


def test_a_case_without_gold_has_no_score():
    score = scored("match", "Paris")
    assert (score.value, score.failed) == (None, False)


@pytest.mark.parametrize("filler", ["word ", "1 ", "9", "a.", "(", "北", "no, ", "May 1 ", " "])
def test_a_very_long_answer_is_read_to_its_end(filler):
    answer = filler * (300_000 // len(filler)) + " and then came Ada Lovelace"
    assert scored("match", answer, question="Who?", expected=["Ada Lovelace"]).value == 1


def test_any_text_is_scored_and_matches_itself():
    pieces = [*"aZ9 .,-()[]'$%/:\n北é²٣İ", "May", "not ", "one", " or ", " and ", "1,000", "yes"]
    generator = random.Random(3)
    for _ in range(1500):
        question, gold, answer = ("".join(generator.choices(pieces, k=8)) for _ in range(3))
        score = scored("match", answer, question=question, expected=[gold])
        assert score.value in (0, 1), (question, gold, answer, score.reason)
        if gold.strip():
            assert scored("match", gold, expected=[gold]).value == 1, gold


@pytest.mark.realdata
@pytest.mark.parametrize(("name", "least"), [("NQ", 0.83), ("TQ", 0.88)])
def test_it_agrees_with_people(realdata, name, least):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/agreement.py"))
    rows = list(script["evouna"](realdata / f"data/labels/evouna/{name}.jsonl"))
    kappa, wrong_passed = script["agreement"]("match", rows)
    assert kappa >= least
    assert wrong_passed <= 0.08


def test_the_score_is_the_same_in_every_process(pytester, monkeypatch):
    """Python orders a set of strings differently in each."""
    script = """if True:
        from pytest_rag import score
        for first in ("Robert", "Maria", "Ines", "Tomas", "Yuki", "Omar", "Lena", "Paul"):
            gold = f"{first} A. Iger"
            print(score("match", answer="It was Iger, of Disney.", expected=[gold]).value)
    """
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        assert pytester.runpython_c(script).outlines == ["1.0"] * 8
