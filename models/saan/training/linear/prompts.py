"""The made-up sentences from which the priors are built."""

DOCUMENTARY = ("a news photo", "a press photograph", "an unedited photo", "an eyewitness photo")
# "A meme" is left out: most are harmless.
DOCTORED = ("a photoshopped image", "a digitally manipulated photo", "a fake photo", "a photo montage")

CHATTER = (
    "Good morning everyone, have a lovely day",
    "Happy birthday to my best friend, love you",
    "So tired today, I need a coffee",
    "My new haircut, what do you think",
    "Dinner with the family tonight",
    "Great win for our team last night",
    "Can't wait for the weekend",
    "New album out now, listen here",
    "Buy now and get 20% off, free shipping",
    "My cat is sleeping on my laptop again",
    "Thanks to everyone who came to our event",
    "Just finished my workout, feeling good",
    "When you realise it is Monday lol",
    "I made this myself and I am proud of it",
    "Beautiful view on my walk this evening",
    "Follow me and retweet to win",
    "Be yourself and never give up",
    "This is my favourite scene in the series",
    "Finally reached the next level in the game",
    "We are hiring, join our team",
    "I found this in my grandmother's attic",
    "Me and my sister on holiday",
    "Ten tips for a better website",
    "He is so cute, I can't",
    "A simple recipe for chocolate cake",
    "My code works and I don't know why",
    "Look at my new shoes",
    "Tickets for the concert are on sale",
    "I miss you so much",
    "The flowers in my garden are blooming",
)
CLAIMS = (
    "Breaking: explosion in the city centre, many feared dead",
    "Police say the attacker has been identified",
    "This photo shows the suspect before the attack",
    "The government is hiding the truth from you, share this",
    "The president was caught lying on camera",
    "Doctors warn that this vaccine causes cancer",
    "Scientists discover a giant creature in the ocean",
    "Rare photo of an amazing natural phenomenon",
    "Incredible picture taken from space by NASA",
    "Refugees riot at the border",
    "Soldiers killed civilians in an air strike",
    "Earthquake destroys the town, children rescued from the rubble",
    "Famous actor found dead at his home",
    "The election was rigged, here is the proof",
    "Thousands of protesters march against the new law",
    "Missing child last seen yesterday, please share",
    "Plane crashes with 200 people on board",
    "Terrorists claim responsibility for the shooting",
    "A new virus is spreading and hospitals are full",
    "This is what the media will not show you",
    "Unbelievable: this animal was found alive in the street",
    "Flood waters cover the airport right now",
    "The minister resigns over a corruption scandal",
    "Warning: this food contains poison",
    "Huge fire at the factory, residents evacuated",
    "A man was arrested after a woman was killed",
    "Leaked photo reveals a secret military base",
    "The strangest thing ever photographed, and it is real",
    "Pray for the victims of this tragedy",
    "The bank will take your money under a new rule",
)

_EVERYDAY = (
    "my dog, my cat, a bird, a garden, a lake, a mountain, a sunset, a beach, a meal, a cake, a drink, "
    "my room, a toy, a tool, a car, a painting, a craft project, a baby, my friends, a wedding, a concert, "
    "a football match, a video game, a product, a sign, a plant, a rock, my grandfather, a park, a shop, "
    "a book, an actor"
)
_IN_THE_NEWS = (
    "a city street, a crowd of people, a man, a woman, a child, a soldier, a police officer, a building, "
    "an airport, a bridge, a train, a ship, a politician, a landmark, a village, a family"
)
_SENSATIONS = (
    "a giant animal, a strange creature, a UFO, a spectacular sky, a celebrity, a wanted suspect, "
    "a missing person, an injured child, a leaked document, a news report"
)
SNAPSHOTS = tuple(
    f"a {kind} of {subject}"
    for subject in _EVERYDAY.split(", ")
    for kind in ("snapshot", "phone photo", "nice picture")
)
NEWS_PICTURES = (
    *(
        f"a news photo of {subject} {scene}"
        for subject in _IN_THE_NEWS.split(", ")
        for scene in ("after an attack", "in a disaster", "at a protest", "in a war")
    ),
    *(
        f"a {kind} photo of {subject}"
        for subject in _SENSATIONS.split(", ")
        for kind in ("viral", "photoshopped", "shocking")
    ),
)
