//! The page, its styles and its scripts, as they are in `web/`.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! embed {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../web/", $name)))),*] };
}

pub fn router() -> Router {
    let files = embed!(
        "index.html" "icon.svg"
        "styles/theme.css" "styles/layout.css" "styles/controls.css" "styles/tables.css" "styles/figures.css"
        "main.js" "api.js" "dom.js" "format.js" "keys.js"
        "pages/overview.js" "pages/timeline.js" "pages/usage.js" "pages/job.js"
        "parts/chart.js" "parts/map.js" "parts/map-canvas.js" "parts/queue.js"
        "parts/job-actions.js" "parts/job-output.js" "parts/job-plots.js"
    );
    files.into_iter().fold(Router::new(), |router, (name, text)| {
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
    })
}
