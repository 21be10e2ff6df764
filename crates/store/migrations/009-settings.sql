CREATE TABLE edited_settings (
    name TEXT PRIMARY KEY,
    setting TEXT NOT NULL
);
