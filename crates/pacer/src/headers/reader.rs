//! Gathers the fields of each policy from wherever the headers put them.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, header::AGE};

use super::draft::{self, Draft, Source};
use super::name::{Field, Name};
use super::value::{self, Clock};
use super::{Reading, Unit, join, list};

pub(super) fn read(headers: &HeaderMap, local: SystemTime) -> Reading {
    let mut reader = Reader { clock: Clock { headers, local }, drafts: Vec::new(), retry_after: None };
    let mut cached = false;
    let mut current = None;
    let mut position = 0;
    // The values of a repeated header come one after another.
    for (header, value) in headers {
        if header == AGE {
            cached |= value.to_str().ok().and_then(value::count).is_some_and(|age| age > 0);
            continue;
        }
        let Some(name) = Name::parse(header.as_str()) else { continue };
        if current.replace(header) != Some(header) {
            position = 0;
        }
        for item in list::items(str::from_utf8(value.as_bytes()).unwrap_or_default()) {
            reader.take(&name, item, &mut position);
        }
    }
    Reading { retry_after: reader.retry_after.map(|(_, wait)| wait), policies: join::policies(reader.drafts), cached }
}

struct Reader<'a> {
    clock: Clock<'a>,
    drafts: Vec<Draft>,
    /// With whether it came in milliseconds, which beats any value in seconds.
    retry_after: Option<(bool, Duration)>,
}

impl Reader<'_> {
    fn take(&mut self, name: &Name, item: &str, position: &mut usize) {
        let mut parts = list::parts(item).peekable();
        let head = parts.next_if(|part| list::parameter(part).is_none());
        if name.field == Field::RetryAfter {
            let wait = head.and_then(|head| self.clock.wait(head, name.in_milliseconds));
            self.retry_after = self.retry_after.max(wait.map(|wait| (name.in_milliseconds, wait.length)));
            return;
        }
        let lists_policies = matches!(name.field, Field::Summary | Field::Policies | Field::Other);
        let (source, policy) = match head {
            None => (Source::Dictionary, name.policy.as_str()),
            Some(head) if lists_policies && !head.starts_with(|c: char| c.is_ascii_digit() || c == '-') => {
                (Source::Named, list::unquoted(head))
            }
            Some(_) if name.field == Field::Policies => (Source::Unnamed { position: *position }, ""),
            Some(_) => (Source::Headers { family: name.family, position: *position }, name.policy.as_str()),
        };
        *position += 1;
        let Some(draft) = draft::find_or_add(&mut self.drafts, source, policy, name) else {
            return;
        };
        draft.certain |= name.certain;
        if let Some(head) = head.filter(|_| source != Source::Named) {
            draft.set(name.field, head, name.in_milliseconds, &self.clock);
        }
        for (key, text) in parts.filter_map(list::parameter) {
            let field = match key {
                "q" | "l" | "limit" | "total" => Field::Limit,
                "r" | "a" | "remaining" => Field::Remaining,
                "t" | "reset" | "resets" => Field::Reset,
                // Draft 12 uses `w` for the window in a policy, and for the reset in a report on one.
                "w" if source == Source::Named && name.field != Field::Policies => Field::Reset,
                "w" | "window" => Field::Window,
                "qu" => {
                    draft.policy.unit = match text {
                        "requests" | "request" => Unit::Requests,
                        "concurrent-requests" => Unit::Concurrent,
                        _ => Unit::Other,
                    };
                    continue;
                }
                _ => continue,
            };
            draft.set(field, text, false, &self.clock);
        }
    }
}
