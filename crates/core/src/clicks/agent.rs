//! What a `User-Agent` says about who is visiting.

use std::sync::LazyLock;

use regex::Regex;

/// The general rules and older names come from the `isbot` crate, and today's crawlers from the list beside this file.
static BOTS: LazyLock<(isbot::Bots, Regex)> = LazyLock::new(|| {
    let patterns = include_str!("crawlers.txt").lines().filter(|line| !line.is_empty() && !line.starts_with("# "));
    let any = patterns.chain(PREVIEWS).chain(SCRIPTS).collect::<Vec<_>>().join("|");
    (isbot::Bots::default(), Regex::new(&any).expect("the tests compile this list"))
});

/// Names that hold a bot's pattern, and belong to people's phones and apps.
const LOOKALIKES: [&str; 5] = ["CUBOT", "Cubot", "ViewSonic", "SogouMobileBrowser", "SogouMSE"];

/// Link previews that neither list has.
const PREVIEWS: [&str; 4] = ["Cardyb", "kakaotalk-scrap", "Mattermost-Bot", "^Signal"];

/// Languages' own HTTP clients that neither list has.
const SCRIPTS: [&str; 8] = ["^node$", "^undici", "^Deno/", "^Bun/", "^Ruby$", "^Dart/", "^HTTPie/", "PowerShell/"];

/// Apps that open links in a view of their own.
const APPS: [&str; 12] = [
    "FBAN/",
    "FBAV/",
    "GSA/",
    "Instagram",
    " Line/",
    "LinkedInApp",
    "MicroMessenger",
    "musical_ly",
    "[Pinterest/",
    "Snapchat",
    "Twitter for",
    "; wv)",
];

/// The first match wins, since every browser also names those that it descends from.
const BROWSERS: [(&str, &[&str]); 10] = [
    ("In-app", &APPS),
    ("Edge", &["Edg/", "EdgA/", "EdgiOS/", "Edge/"]),
    ("Opera", &["OPR/", "OPT/", "Opera"]),
    ("Samsung Internet", &["SamsungBrowser/"]),
    ("Yandex", &["YaBrowser/"]),
    ("DuckDuckGo", &["DuckDuckGo/", "Ddg/"]),
    ("Firefox", &["Firefox/", "FxiOS/"]),
    ("Chrome", &["Chrome/", "CriOS/", "Chromium/"]),
    ("Safari", &["Safari/"]),
    ("Internet Explorer", &["Trident/", "MSIE "]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Agent {
    pub(super) browser: &'static str,
    pub(super) device: &'static str,
}

impl Agent {
    /// `None` for a bot. Every browser names itself, so a visitor without a name is one.
    pub(super) fn of_person(user_agent: &str) -> Option<Self> {
        let (general, named) = &*BOTS;
        let plain = LOOKALIKES.iter().fold(user_agent.to_owned(), |text, name| text.replace(name, ""));
        if plain.trim().is_empty() || named.is_match(&plain) || general.is_bot(&plain) {
            return None;
        }
        let has = |words: &[&str]| words.iter().any(|word| user_agent.contains(word));
        let device = if has(&["iPad", "Tablet"]) || (has(&["Android"]) && !has(&["Mobi"])) {
            "tablet"
        } else if has(&["Mobi", "iPhone"]) {
            "mobile"
        } else if has(&["Windows", "Macintosh", "X11", "CrOS"]) {
            "desktop"
        } else {
            "other"
        };
        Some(Self { browser: BROWSERS.iter().find(|(_, words)| has(words)).map_or("Other", |(name, _)| name), device })
    }
}
