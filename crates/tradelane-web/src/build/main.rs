//! The program that builds a game for the web.

mod bindgen;
mod compile;
mod site;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Builds a Tradelane game for browsers.
#[derive(Parser)]
#[command(name = "tradelane-web", version)]
enum Cli {
    /// Build the game in this folder into a page, for `serve --web` or any web server
    Build(BuildArgs),
}

#[derive(clap::Args)]
struct BuildArgs {
    #[command(flatten)]
    program: compile::Program,
    /// The folder to write. What an earlier build wrote there is replaced
    #[arg(long, value_name = "DIR", default_value = "web")]
    out: PathBuf,
    /// Your own page, in place of the plain one. It needs <script type="module" src="loader.js"></script>
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
    /// The game server's web address, for a page that another site serves [default: where the page came from]
    #[arg(long, value_name = "URL", value_parser = site::server_url)]
    server: Option<String>,
}

fn build(args: BuildArgs) -> Result<()> {
    let site = site::Site::begin(&args.out, args.page.as_deref())?;
    let game = args.program.compile()?;
    bindgen::run(&game, site.folder())?;
    let [brotli, gzip] = site.finish(&game, args.server.as_deref())?.map(|bytes| bytes as f64 / 1e6);
    println!(
        "Wrote {}. A player downloads {brotli:.2} MB, or {gzip:.2} MB with gzip in place of Brotli.",
        args.out.display()
    );
    match args.server {
        Some(server) => println!("Upload it to your site, and give {server} that site's address with --web-origin"),
        None => {
            println!("Serve it with your game's server: serve --web 127.0.0.1:8080 --web-root {}", args.out.display())
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let Cli::Build(args) = Cli::parse();
    build(args).inspect_err(|error| eprintln!("error: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
