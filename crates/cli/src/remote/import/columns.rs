//! Decides which column holds which part of a link.

use anyhow::{Context, Result, bail, ensure};

use super::layout::header::NOT_FOUND;
use super::layout::names::{Role, fold};
use super::options::ColumnOptions;
use super::read::Table;

/// Words in a column's name that mark a list of people.
const PERSONAL: [&str; 8] = ["mail", "phone", "mobile", "firstname", "lastname", "recipient", "member", "customer"];

pub struct Columns {
    /// A name for every column. Without a header they are `url` and `column_2` and so on.
    pub names: Vec<String>,
    /// How many of them the header names, an earlier import's results aside.
    pub in_header: usize,
    /// How many come before the results of an earlier import, if this file is its output.
    pub own: usize,
    /// How many there are with those results.
    with_results: usize,
    folded: Vec<String>,
    roles: [Option<usize>; Role::ALL.len()],
    /// Columns that have a role or are to be ignored.
    taken: Vec<bool>,
}

impl Columns {
    pub fn assign(table: &Table, options: &ColumnOptions) -> Result<Self> {
        let width = table.holds_urls.len();
        let numbered = || (1..=width).map(|number| format!("column_{number}")).collect();
        let mut names: Vec<String> = table.names.clone().unwrap_or_else(numbered);
        let (with_results, own) = (names.len(), before_results(&names));
        let in_header = names[..own].iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        names.resize(width, String::new());
        let mut columns = Self {
            folded: names.iter().map(|name| fold(name)).collect(),
            roles: Default::default(),
            taken: (0..width).map(|column| column >= own).collect(),
            names,
            in_header,
            own,
            with_results,
        };

        for name in &options.ignore_column {
            let column = columns.find(name, "ignore")?;
            columns.taken[column] = true;
        }
        for role in Role::ALL {
            if let Some(name) = options.named(role) {
                let column = columns.find(name, role.option())?;
                columns.give(role, column);
            }
        }
        if columns.of(Role::Url).is_none() {
            columns.choose_destination(&table.holds_urls)?;
        }
        for role in Role::ALL.into_iter().filter(|&role| role != Role::Url) {
            columns.choose(role, |name| role.rank(name))?;
        }
        columns.choose_by_company()?;
        columns.doubt_among_people(options)?;
        if let (None, Some(url)) = (&table.names, columns.of(Role::Url)) {
            columns.names[url] = "url".into();
        }
        Ok(columns)
    }

    pub fn of(&self, role: Role) -> Option<usize> {
        self.roles[role as usize]
    }

    /// A cell in one of these is the sign of a row that split in the wrong place.
    pub fn unnamed(&self) -> impl DoubleEndedIterator<Item = usize> {
        (self.in_header..self.own).chain(self.with_results..self.names.len())
    }

    pub fn has(&self, folded_name: &str) -> bool {
        self.folded.iter().any(|name| name == folded_name)
    }

    fn give(&mut self, role: Role, column: usize) {
        self.roles[role as usize] = Some(column);
        self.taken[column] = true;
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.names.len()).filter(|&column| !self.taken[column])
    }

    fn find(&self, name: &str, option: &str) -> Result<usize> {
        let all = || 0..self.names.len();
        let mut found: Vec<_> = all().filter(|&column| self.names[column].trim() == name).collect();
        if found.is_empty() {
            found.extend(all().filter(|&column| self.folded[column] == fold(name)));
        }
        let listed = self.list(&found);
        ensure!(found.len() < 2, "{listed} both match `--{option}-column {name}`. Give the column's number");
        let number = name.parse::<usize>().ok().and_then(|number| all().nth(number.checked_sub(1)?));
        found.pop().or(number).with_context(|| {
            let names = self.names.iter().map(|name| name.trim()).collect::<Vec<_>>().join("`, `");
            format!("`--{option}-column {name}` matches no column. The columns are `{names}`")
        })
    }

    fn list(&self, columns: &[usize]) -> String {
        let describe = |&column: &usize| format!("`{}` (column {})", self.names[column].trim(), column + 1);
        columns.iter().map(describe).collect::<Vec<_>>().join(" and ")
    }

    fn choose_destination(&mut self, holds_urls: &[bool]) -> Result<()> {
        let role = |column: usize| Role::of(&self.names[column]);
        let named: Vec<_> = self.free().filter(|&column| role(column) == Some(Role::Url)).collect();
        let mut found: Vec<_> = named.iter().copied().filter(|&column| holds_urls[column]).collect();
        if found.is_empty() {
            found.extend(self.free().filter(|&column| holds_urls[column] && role(column).is_none()));
            // A column called `url` is meant even if every cell in it is wrong.
            if found.is_empty() || named.iter().any(|&column| self.folded[column].ends_with("url")) {
                found = named;
            }
        }
        // Beside a name that says "long" or "destination", Bitly's `Link` is the short one.
        if found.iter().any(|&column| self.says_long(column)) {
            found.retain(|&column| self.folded[column] != "link");
        }
        match found[..] {
            [] => bail!(NOT_FOUND),
            [column] => self.give(Role::Url, column),
            _ => bail!("{} could each be the destination. Choose one with `--url-column`", self.list(&found)),
        }
        Ok(())
    }

    fn says_long(&self, column: usize) -> bool {
        ["long", "destination", "original", "target"].iter().any(|word| self.folded[column].starts_with(word))
    }

    /// Gives a role that is still open to the free column whose name ranks first.
    fn choose(&mut self, role: Role, rank: impl Fn(&str) -> Option<usize>) -> Result<()> {
        let best = self.free().filter_map(|column| rank(&self.folded[column])).min();
        if best.is_none() || self.of(role).is_some() {
            return Ok(());
        }
        let found: Vec<_> = self.free().filter(|&column| rank(&self.folded[column]) == best).collect();
        let (listed, option) = (self.list(&found), role.option());
        ensure!(found.len() == 1, "{listed} have the same name. Choose one with `--{option}-column NUMBER`");
        self.give(role, found[0]);
        Ok(())
    }

    /// Names that mean a part of a link in another product's export, and anything else in a list of recipients.
    fn choose_by_company(&mut self) -> Result<()> {
        let among = |names: &'static [&str]| move |name: &str| names.iter().position(|known| *known == name);
        if self.of(Role::Url).is_some_and(|url| self.says_long(url)) {
            self.choose(Role::ShortLink, among(&["link"]))?;
        }
        if self.has("target") && self.has("hits") {
            self.choose(Role::Slug, among(&["source"]))?;
        }
        if self.of(Role::ShortLink).is_some() {
            self.choose(Role::Slug, among(&["path", "originalpath", "key"]))?;
        }
        self.choose(Role::Slug, among(&["alias"]))?;
        if [Role::Slug, Role::ShortLink, Role::Clicks].iter().any(|&role| self.of(role).is_some()) {
            self.choose(Role::CreatedAt, among(&["timestamp", "date"]))?;
        }
        Ok(())
    }

    /// In a list of people, `expires` may be a membership's end and `alias` a name that no public URL should show.
    fn doubt_among_people(&self, options: &ColumnOptions) -> Result<()> {
        let is_personal = |column: usize| PERSONAL.iter().any(|word| self.folded[column].contains(word));
        if self.of(Role::ShortLink).is_some() || self.of(Role::Clicks).is_some() || !self.free().any(is_personal) {
            return Ok(());
        }
        for role in [Role::Slug, Role::ExpiresAt].into_iter().filter(|&role| options.named(role).is_none()) {
            let Some(column) = self.of(role) else { continue };
            ensure!(
                self.folded[column].ends_with("slug") || self.folded[column] == "expiresat",
                "{} could be about the link or about the person. Pass `--{}-column {number}` or \
                 `--ignore-column {number}`",
                self.list(&[column]),
                role.option(),
                number = column + 1
            );
        }
        Ok(())
    }
}

/// People mend failed rows in the output and import that. It is then the same job as the first file.
fn before_results(mut names: &[String]) -> usize {
    while let [own @ .., short_url, error] = names
        && fold(short_url).trim_start_matches("new") == "shorturl"
        && fold(error).trim_start_matches("new") == "error"
    {
        names = own;
    }
    names.len()
}
