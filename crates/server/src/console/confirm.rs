//! The question before anything that cannot be undone.

use askama::Template;
use axum::response::Response;

use super::form::Form;

pub(super) struct Question {
    pub(super) title: String,
    pub(super) consequence: String,
    /// On the button.
    pub(super) verb: &'static str,
    /// Where "Cancel" leads.
    pub(super) back: String,
}

#[derive(Template)]
#[template(path = "console/confirm.html")]
struct Confirm<'a> {
    question: Question,
    form: &'a Form,
}

impl Question {
    /// Runs `deed` only once the question has been answered with a post.
    pub(super) async fn before(
        self,
        mut form: Form,
        deed: impl Future<Output = paceline_core::Result<()>>,
        afterwards: Response,
    ) -> Response {
        if form.is_posted() {
            match deed.await {
                Ok(()) => return afterwards,
                Err(error) => form.refuse(error),
            }
        }
        form.show(&Confirm { question: self, form: &form })
    }
}
