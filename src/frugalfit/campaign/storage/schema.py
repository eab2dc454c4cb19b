"""The tables of a campaign's file, and the chain of migrations that brings an older file up to them."""

import sqlite3

APPLICATION_ID = int.from_bytes(b"frug")

_PLATES = "CREATE TABLE plates (order_number INTEGER PRIMARY KEY REFERENCES orders, rows BLOB NOT NULL)"
_RELATED = """CREATE TABLE related (
    position INTEGER PRIMARY KEY,
    study TEXT NOT NULL,
    id TEXT NOT NULL,
    cells TEXT NOT NULL,
    features TEXT NOT NULL
)"""
_RELATED_LABELS = """CREATE TABLE related_labels (
    number INTEGER PRIMARY KEY,
    position INTEGER NOT NULL REFERENCES related,
    target TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('labelled', 'failed', 'pending')),
    value REAL CHECK ((value IS NOT NULL) = (outcome = 'labelled')),
    time TEXT NOT NULL,
    source TEXT NOT NULL,
    note TEXT NOT NULL,
    is_repeat INTEGER NOT NULL,
    side INTEGER NOT NULL
)"""

_TABLES = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE pool (part INTEGER PRIMARY KEY, parquet BLOB NOT NULL);
CREATE TABLE orders (
    number INTEGER PRIMARY KEY,
    time TEXT NOT NULL,
    source TEXT NOT NULL,
    positions TEXT NOT NULL,
    pool_size INTEGER NOT NULL DEFAULT 0,
    purchase INTEGER NOT NULL DEFAULT 0,
    goal TEXT NOT NULL DEFAULT 'predict'
);
CREATE TABLE rows (
    sequence INTEGER PRIMARY KEY,
    position INTEGER NOT NULL UNIQUE,
    id TEXT NOT NULL UNIQUE,
    cells TEXT NOT NULL,
    open INTEGER NOT NULL,
    order_number INTEGER REFERENCES orders,
    claim TEXT,
    choice TEXT NOT NULL DEFAULT 'given',
    chance REAL
);
CREATE TABLE barred (
    position INTEGER PRIMARY KEY,
    first_order INTEGER NOT NULL DEFAULT 1,
    by_user INTEGER NOT NULL DEFAULT 1
);
CREATE TABLE freed (position INTEGER NOT NULL, first_order INTEGER NOT NULL, last_order INTEGER NOT NULL);
CREATE TABLE labels (
    number INTEGER PRIMARY KEY,
    position INTEGER NOT NULL REFERENCES rows (position),
    target TEXT NOT NULL,
    outcome TEXT NOT NULL CHECK (outcome IN ('labelled', 'failed', 'pending')),
    value REAL CHECK ((value IS NOT NULL) = (outcome = 'labelled')),
    time TEXT NOT NULL,
    source TEXT NOT NULL,
    note TEXT NOT NULL,
    is_repeat INTEGER NOT NULL DEFAULT 0,
    side INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX labels_of_row ON labels (position);
CREATE TABLE as_run (
    number INTEGER PRIMARY KEY,
    position INTEGER NOT NULL REFERENCES rows (position),
    cells TEXT NOT NULL,
    time TEXT NOT NULL,
    source TEXT NOT NULL
);
CREATE INDEX as_run_of_row ON as_run (position);
CREATE TABLE cache (key TEXT PRIMARY KEY, content BLOB NOT NULL);
{_PLATES};
{_RELATED};
{_RELATED_LABELS};
"""

# These statements lead from each version to the next. Once released, a step's result never changes.
_MIGRATIONS = {
    1: (
        "ALTER TABLE orders ADD COLUMN pool_size INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE orders ADD COLUMN purchase INTEGER NOT NULL DEFAULT 0",
        """UPDATE orders SET
            pool_size = (SELECT CAST(json AS INTEGER) FROM settings WHERE name = 'size'), purchase = number""",
        "ALTER TABLE labels ADD COLUMN is_repeat INTEGER NOT NULL DEFAULT 0",
        """CREATE TABLE as_run (
            number INTEGER PRIMARY KEY,
            position INTEGER NOT NULL REFERENCES rows (position),
            cells TEXT NOT NULL,
            time TEXT NOT NULL,
            source TEXT NOT NULL
        )""",
        "CREATE INDEX as_run_of_row ON as_run (position)",
        """INSERT INTO settings VALUES
            ('model', '"linear"'), ('loss', 'null'), ('text', '[]'), ('encoder', 'null'), ('show', '[]'),
            ('cost', 'null'), ('group', 'null'), ('group_cost', '0.0'), ('na', '[]')""",
        "DELETE FROM cache",
    ),
    2: (
        "ALTER TABLE orders ADD COLUMN goal TEXT NOT NULL DEFAULT 'predict'",
        # The table is built again without its column `drawn`, since SQLite cannot drop a column before version 3.35.
        """CREATE TABLE new_rows (
            sequence INTEGER PRIMARY KEY,
            position INTEGER NOT NULL UNIQUE,
            id TEXT NOT NULL UNIQUE,
            cells TEXT NOT NULL,
            open INTEGER NOT NULL,
            order_number INTEGER REFERENCES orders,
            claim TEXT,
            choice TEXT NOT NULL DEFAULT 'given',
            chance REAL
        )""",
        """INSERT INTO new_rows SELECT
            sequence, position, id, cells, open, order_number, claim, CASE WHEN drawn THEN 'balanced' ELSE 'given' END, NULL
            FROM rows""",
        "DROP TABLE rows",
        "ALTER TABLE new_rows RENAME TO rows",
        # Schema 2 does not say which orders were adaptive ('steered'). Those that may have been are marked so, which
        # gives each of their rows a weight of 1.
        """UPDATE rows SET choice = 'steered'
            WHERE (SELECT json FROM settings WHERE name = 'model') = '"flexible"'
            AND (SELECT json_array_length(json) FROM settings WHERE name = 'targets') = 1
            AND NOT EXISTS (SELECT 1 FROM settings WHERE name IN ('loss', 'cost', 'group', 'encoder') AND json != 'null')
            AND order_number IN (
                SELECT number FROM orders WHERE number > 1 AND (
                    SELECT count(DISTINCT position) FROM labels JOIN rows USING (position)
                    WHERE outcome = 'labelled' AND labels.time <= orders.time AND coalesce(order_number, 0) < orders.number
                ) BETWEEN 20 AND 800
            )""",
        "INSERT OR IGNORE INTO settings VALUES ('encoder_revision', 'null')",
        "INSERT OR IGNORE INTO settings VALUES ('smiles', '[]'), ('derived', '[]'), ('hide', '[]')",
        """INSERT INTO settings VALUES ('goal', '"predict"'), ('specs', '[]'), ('book', 'null'), ('ranges', '{}')""",
        "ALTER TABLE labels ADD COLUMN side INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE barred ADD COLUMN first_order INTEGER NOT NULL DEFAULT 1",
        "CREATE TABLE freed (position INTEGER NOT NULL, first_order INTEGER NOT NULL, last_order INTEGER NOT NULL)",
        "DELETE FROM cache",
    ),
    3: (
        "INSERT INTO settings VALUES ('pinned_descriptors', 'false')",
        "INSERT OR IGNORE INTO settings VALUES ('qualifiers', '{}'), ('units', '{}')",
        "INSERT INTO settings VALUES ('space', 'null'), ('formulas', '[]'), ('known_specs', '[]')",
        "ALTER TABLE barred ADD COLUMN by_user INTEGER NOT NULL DEFAULT 1",
        _PLATES,
        _RELATED,
        _RELATED_LABELS,
    ),
}
VERSION = max(_MIGRATIONS) + 1


def create(db: sqlite3.Connection) -> None:
    """Make the tables in one transaction, since every commit waits for the disk."""
    marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION};"
    db.executescript(f"BEGIN; {marks} {_TABLES}; COMMIT")


def migrate(db: sqlite3.Connection, version: int) -> None:
    """Bring a file from `version` to the present schema. The caller's transaction makes that all or nothing."""
    for step in range(version, VERSION):
        for statement in _MIGRATIONS[step]:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {step + 1}")
