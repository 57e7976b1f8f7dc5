mod events;
mod manage;
mod retries;
