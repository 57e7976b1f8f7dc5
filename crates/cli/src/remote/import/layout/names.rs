//! What column names mean.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Url,
    Slug,
    ShortLink,
    CustomLink,
    Domain,
    Title,
    Tags,
    CreatedAt,
    ExpiresAt,
    Clicks,
    ExternalId,
    ForwardQuery,
}

impl Role {
    pub const ALL: [Self; 12] = [
        Self::Url,
        Self::Slug,
        Self::ShortLink,
        Self::CustomLink,
        Self::Domain,
        Self::Title,
        Self::Tags,
        Self::CreatedAt,
        Self::ExpiresAt,
        Self::Clicks,
        Self::ExternalId,
        Self::ForwardQuery,
    ];

    /// What a name means wherever it stands.
    pub fn of(name: &str) -> Option<Self> {
        let name = fold(name);
        Self::ALL.into_iter().find(|role| role.rank(&name).is_some())
    }

    /// A folded name's place among this role's names. Where a file has several, the lowest wins.
    pub fn rank(self, folded: &str) -> Option<usize> {
        self.names().split_whitespace().position(|name| name == folded)
    }

    /// The start of its option's name, as in `--url-column`.
    pub fn option(self) -> &'static str {
        match self {
            Self::Url => "url",
            Self::Slug => "slug",
            Self::ShortLink => "short-link",
            Self::CustomLink => "custom-link",
            Self::Domain => "domain",
            Self::Title => "title",
            Self::Tags => "tags",
            Self::CreatedAt => "created-at",
            Self::ExpiresAt => "expires-at",
            Self::Clicks => "clicks",
            Self::ExternalId => "external-id",
            Self::ForwardQuery => "forward-query",
        }
    }

    fn names(self) -> &'static str {
        match self {
            Self::Url => {
                "url urls longurl longlink destination destinationurl destinationlink originalurl originallink \
                 target targeturl redirecturl redirectto fullurl link links href"
            }
            Self::Slug => "slug customslug shortcode slashtag backhalf customalias keyword",
            Self::ShortLink => "shorturl shortlink shortenedurl shortenedlink bitlink",
            Self::CustomLink => "customlink custombitlink custombitlinks customshorturl customshortlink",
            Self::Domain => "domain shortdomain",
            Self::Title => "title linktitle pagetitle",
            Self::Tags => "tags tag labels",
            Self::CreatedAt => {
                "createdat created datecreated createdon createddate creationdate creationtime createdtime"
            }
            Self::ExpiresAt => "expiresat expires expireson expiry expirydate expiration expirationdate validuntil",
            Self::Clicks => {
                "clicks totalclicks clickcount visits visitcount visitscount hits engagements totalengagements"
            }
            Self::ExternalId => "externalid",
            Self::ForwardQuery => "forwardquery",
        }
    }
}

/// A name without case, spaces and punctuation, or a closing remark such as `(UTC)`.
pub fn fold(name: &str) -> String {
    let name = narrow(name).to_lowercase();
    let remark = ["(utc)", "(gmt)", "(optional)", "(required)"]
        .into_iter()
        .find_map(|remark| name.trim_end().strip_suffix(remark));
    remark.unwrap_or(&name).chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// Turns the full-width forms that East Asian keyboards type into ASCII.
pub fn narrow(text: &str) -> std::borrow::Cow<'_, str> {
    let ascii = |letter| match letter {
        '！'..='～' => char::from((u32::from(letter) - 0xFEE0) as u8),
        other => other,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(ascii).collect() }
}
