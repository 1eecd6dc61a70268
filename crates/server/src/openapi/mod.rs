//! The OpenAPI document, with a path for each model and each table that takes pushes.

mod schemas;

use serde_json::{Map, Value, json};
use skewless_core::Field;
use skewless_serving::{Endpoint, Service, Wants};

use crate::Access;
use crate::body::{ARROW_STREAM, CSV, JSON, PARQUET};

const ERRORS: [(u16, &str); 10] = [
    (400, "The request is wrong. The message names the row, the column and the value."),
    (401, "The server has tokens, and the request bears none of them."),
    (403, "The token lacks the scope, or the request is from another site's page."),
    (404, "The model has not been fitted."),
    (408, "The body stopped arriving."),
    (413, "There are too many bytes or rows."),
    (415, "The body's type or encoding is not supported."),
    (422, "The rows can't be computed: a transform failed, or a time is out of range."),
    (429, "Too many large or slow requests are in progress."),
    (503, "The online store is down, a table has not been published, or time ran out."),
];

pub(crate) fn document(service: &Service, access: &Access) -> Value {
    let mut document = Document::default();
    document.schemas.insert("Error".into(), schemas::error());
    let only = service.only_model().ok().map(|endpoint| endpoint.name());
    for endpoint in service.endpoints() {
        document.add_model(endpoint, only == Some(endpoint.name()));
    }
    for pusher in service.pushers() {
        document.add_table(pusher.table(), pusher.fields().all());
    }
    document.add_status();
    let errors = ERRORS.map(|(status, description)| {
        (format!("Error{status}"), reply(description, JSON, reference("Error")))
    });
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Skewless", "version": env!("CARGO_PKG_VERSION") },
        "paths": document.paths,
        "security": if let Access::Tokens(_) = access { json!([{ "token": [] }]) } else { json!([]) },
        "components": {
            "schemas": document.schemas,
            "responses": Map::from_iter(errors),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
    })
}

#[derive(Default)]
struct Document {
    paths: Map<String, Value>,
    schemas: Map<String, Value>,
}

impl Document {
    fn add_model(&mut self, endpoint: &Endpoint, is_only: bool) {
        let (name, is_fitted) = (endpoint.name(), endpoint.bundle().is_ok());
        let (id, segment) = (format!("model.{}", escape(name, '.')), escape(name, '%'));
        let body = self.body(&id, &endpoint.request_fields(), Some(schemas::params(is_fitted)));
        let mut add = |path: String, action: &str, summary: &str, wants| {
            let id = format!("{id}.{action}");
            self.schemas.insert(id.clone(), schemas::answer(endpoint, wants));
            let post = post(&id, &format!("{summary} `{name}`"), &body, reference(&id));
            self.paths.insert(path, json!({ "post": post }));
        };
        if is_only {
            add(
                "/invocations".into(),
                "invoke",
                "Predict with the only model,",
                Wants::PREDICTIONS,
            );
        }
        if is_fitted {
            let path = format!("/models/{segment}/invocations");
            add(path, "predict", "Predict with", Wants::PREDICTIONS);
        }
        add(format!("/features/{segment}"), "features", "Compute the features of", Wants::FEATURES);
        let summary = format!("Readiness: `{name}` can be answered");
        let ready = reply(&summary, "text/plain", json!({ "type": "string" }));
        let get = json!({
            "operationId": format!("{id}.health"),
            "summary": summary,
            "security": [],
            "responses": { "200": ready, "404": error(404), "429": error(429), "503": error(503) },
        });
        self.paths.insert(format!("/models/{segment}/health"), json!({ "get": get }));
    }

    fn add_table(&mut self, name: &str, fields: &[Field]) {
        let id = format!("table.{}", escape(name, '.'));
        let (body, summary) = (self.body(&id, fields, None), format!("Push rows to `{name}`"));
        let mut post = post(&format!("{id}.push"), &summary, &body, schemas::pushed());
        post["parameters"] = json!([{
            "name": "backfill",
            "in": "query",
            "description": "Count the rows as known when the table's source would have had them.",
            "schema": { "type": "boolean", "default": false },
        }, {
            "name": "correct",
            "in": "query",
            "description": "Put the rows in place of their events, for all times.",
            "schema": { "type": "boolean", "default": false },
        }, {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "For 24 hours, the same rows with this key add nothing, and get the first reply.",
            "schema": { "type": "string", "minLength": 1, "maxLength": 255 },
        }]);
        let mut accepted = schemas::pushed();
        for name in ["error_code", "message"] {
            accepted["properties"][name] = json!({ "type": "string" });
        }
        post["responses"]["202"] = reply(
            "The rows are in history, but not yet online. Don't send them again.",
            JSON,
            accepted,
        );
        post["responses"]["504"] =
            reply("The rows may or may not have been kept.", JSON, reference("Error"));
        self.paths.insert(format!("/tables/{}/rows", escape(name, '%')), json!({ "post": post }));
    }

    fn add_status(&mut self) {
        let text = || ("text/plain", json!({ "type": "string" }));
        let object = || (JSON, json!({ "type": "object" }));
        for (path, id, summary, (media, schema)) in [
            ("/ping", "ping", "Liveness", text()),
            ("/health", "health", "Readiness: the store answers, and so can some model", text()),
            ("/version", "version", "The release of Skewless", text()),
            ("/models", "models", "The models that are served", (JSON, schemas::models())),
            ("/metrics", "metrics", "Metrics, for Prometheus", text()),
            ("/status", "status", "Drift, lookups, freshness and checks", object()),
            ("/catalogue", "catalogue", "Tables, models, functions and their lineage", object()),
            ("/openapi.json", "openapi", "This document", object()),
        ] {
            let responses = json!({ "200": reply(summary, media, schema), "401": error(401), "403": error(403), "429": error(429), "503": error(503) });
            let get = json!({ "operationId": id, "summary": summary, "responses": responses });
            self.paths.insert(path.into(), json!({ "get": get }));
        }
        ["/ping", "/health"]
            .iter()
            .for_each(|path| self.paths[*path]["get"]["security"] = json!([]));
    }

    fn body(&mut self, id: &str, fields: &[Field], params: Option<Value>) -> Value {
        let (row, request) = (format!("{id}.row"), format!("{id}.request"));
        self.schemas.insert(request.clone(), schemas::request(fields, &reference(&row), params));
        self.schemas.insert(row, schemas::row(fields));
        let columns: Vec<_> =
            fields.iter().map(|field| format!("`{}` ({})", field.name, field.spelling())).collect();
        let binary = |media| json!({ "schema": { "type": "string", "contentMediaType": media } });
        json!({
            "required": true,
            "description": format!("Rows with {}. A `?` marks what may be absent.", columns.join(", ")),
            "content": {
                JSON: { "schema": reference(&request) },
                CSV: binary(CSV),
                PARQUET: binary(PARQUET),
                ARROW_STREAM: binary(ARROW_STREAM),
            },
        })
    }
}

fn post(id: &str, summary: &str, body: &Value, answer: Value) -> Value {
    let mut responses = Map::from_iter([("200".into(), reply("Done.", JSON, answer))]);
    responses.extend(ERRORS.map(|(status, _)| (status.to_string(), error(status))));
    json!({ "operationId": id, "summary": summary, "requestBody": body, "responses": responses })
}

fn reply(description: &str, media: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { media: { "schema": schema } } })
}

fn reference(schema: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{schema}") })
}

fn error(status: u16) -> Value {
    json!({ "$ref": format!("#/components/responses/Error{status}") })
}

/// A name with each unusual byte as `mark` and two hex digits, for a path or a component's key.
fn escape(name: &str, mark: char) -> String {
    let byte = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'-' => char::from(byte).to_string(),
        b'.' if mark != '.' => ".".into(),
        _ => format!("{mark}{byte:02X}"),
    };
    name.bytes().map(byte).collect()
}
