"""The store's tables. A change of format is one more entry in MIGRATIONS; none is ever edited."""

MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE judge_replies (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            key TEXT NOT NULL UNIQUE,
            used REAL NOT NULL,
            notices TEXT NOT NULL,
            reply TEXT NOT NULL
        )""",
        # No longer used, like its trigger. Earlier releases that share the file need both.
        """CREATE TABLE judge_claims (
            run TEXT NOT NULL,
            key TEXT NOT NULL,
            owner TEXT NOT NULL,
            PRIMARY KEY (run, key)
        ) WITHOUT ROWID""",
        """CREATE TRIGGER reply_ends_claims AFTER INSERT ON judge_replies
            BEGIN DELETE FROM judge_claims WHERE key = new.key; END""",
        """CREATE TABLE judge_runs (
            run TEXT PRIMARY KEY,
            started REAL NOT NULL,
            calls INTEGER NOT NULL DEFAULT 0,
            not_before REAL NOT NULL DEFAULT 0,
            halt TEXT
        ) WITHOUT ROWID""",
        """CREATE TABLE sittings (
            id INTEGER PRIMARY KEY,
            suite TEXT NOT NULL,
            started REAL NOT NULL,
            identity TEXT NOT NULL,
            resumable INTEGER NOT NULL
        )""",
        """CREATE TABLE replies (
            sitting INTEGER NOT NULL,
            case_id TEXT NOT NULL,
            repeat INTEGER NOT NULL,
            reply TEXT NOT NULL,
            UNIQUE (sitting, case_id, repeat)
        )""",
        """CREATE TABLE history (
            id INTEGER PRIMARY KEY,
            run TEXT NOT NULL,
            suite TEXT NOT NULL,
            summary TEXT NOT NULL
        )""",
        """CREATE TABLE history_cases (
            id INTEGER PRIMARY KEY,
            size INTEGER NOT NULL,
            cases TEXT NOT NULL
        )""",
    ],
]
