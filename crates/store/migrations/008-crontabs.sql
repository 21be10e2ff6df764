CREATE TABLE crontabs (
    uid BIGINT PRIMARY KEY,
    content TEXT NOT NULL
);
